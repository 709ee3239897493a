// A thread gathers each element of dx, and a warp each element of dw.
#include "exercises/labs/13_backward/interface.cuh"

/// The output whose tap meets this input, or -1 if there is none.
__device__ int output_of(const Convolution& conv, int input, int tap, int outputs) {
  const int start = input + conv.pad - tap * conv.dilation;
  return start >= 0 && start % conv.stride == 0 && start / conv.stride < outputs ? start / conv.stride : -1;
}

__global__ void backward_data_kernel(Convolution conv, const float* w, const float* dy, float* dx) {
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= N * C * H * W) return;
  const int n = i / (C * H * W), c = i / (H * W) % C, h = i / W % H, v = i % W;

  float sum = 0;
  for (int r = 0; r < R; ++r) {
    for (int s = 0; s < S; ++s) {
      const int p = output_of(conv, h, r, P), q = output_of(conv, v, s, Q);
      if (p < 0 || q < 0) continue;
      for (int k = 0; k < K; ++k) sum += w[((k * C + c) * R + r) * S + s] * dy[((n * K + k) * P + p) * Q + q];
    }
  }
  dx[i] = sum;
}

__global__ void backward_filter_kernel(Convolution conv, const float* x, const float* dy, float* dw) {
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  const int weight = blockIdx.x;
  const int k = weight / (C * R * S), c = weight / (R * S) % C, r = weight / S % R, s = weight % S;

  float sum = 0;
  for (int i = threadIdx.x; i < N * P * Q; i += 32) {
    const int n = i / (P * Q), p = i / Q % P, q = i % Q;
    const int h = p * stride - pad + r * dilation, v = q * stride - pad + s * dilation;
    if (h < 0 || h >= H || v < 0 || v >= W) continue;
    sum += x[((n * C + c) * H + h) * W + v] * dy[((n * K + k) * P + p) * Q + q];
  }
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(all_lanes, sum, distance);
  if (threadIdx.x == 0) dw[weight] = sum;
}

void conv_backward_data(Convolution conv, const float* w, const float* dy, float* dx) {
  const int inputs = conv.N * conv.C * conv.H * conv.W;
  backward_data_kernel<<<divide_up(inputs, 256), 256>>>(conv, w, dy, dx);
}

void conv_backward_filter(Convolution conv, const float* x, const float* dy, float* dw) {
  backward_filter_kernel<<<conv.K * conv.C * conv.R * conv.S, 32>>>(conv, x, dy, dw);
}
