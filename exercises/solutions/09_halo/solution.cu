// A block computes a tile of one output plane. The tiled kernel stages each channel's patch and weights first.
#include "exercises/labs/09_halo/interface.cuh"

constexpr int side = 16;

__global__ void direct_kernel(Convolution conv, const float* x, const float* w, float* y) {
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  const int n = blockIdx.z / K, k = blockIdx.z % K;
  const int p = blockIdx.y * side + threadIdx.y, q = blockIdx.x * side + threadIdx.x;
  if (p >= P || q >= Q) return;

  float sum = 0;
  for (int c = 0; c < C; ++c) {
    for (int r = 0; r < R; ++r) {
      for (int s = 0; s < S; ++s) {
        const int h = p * stride - pad + r * dilation, v = q * stride - pad + s * dilation;
        if (h < 0 || h >= H || v < 0 || v >= W) continue;
        sum += w[((k * C + c) * R + r) * S + s] * x[((n * C + c) * H + h) * W + v];
      }
    }
  }
  y[((n * K + k) * P + p) * Q + q] = sum;
}

__global__ void tiled_kernel(Convolution conv, const float* x, const float* w, float* y) {
  __shared__ float patch[side + max_filter - 1][side + max_filter - 1], weights[max_filter * max_filter];
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  const int n = blockIdx.z / K, k = blockIdx.z % K;
  const int top = blockIdx.y * side, left = blockIdx.x * side;
  const int thread = threadIdx.y * side + threadIdx.x;
  const int rows = side + R - 1, columns = side + S - 1;

  float sum = 0;
  for (int c = 0; c < C; ++c) {
    for (int cell = thread; cell < rows * columns; cell += side * side) {
      const int row = cell / columns, column = cell % columns;
      const int h = top - pad + row, v = left - pad + column;
      const bool inside = h >= 0 && h < H && v >= 0 && v < W;
      patch[row][column] = inside ? x[((n * C + c) * H + h) * W + v] : 0;
    }
    if (thread < R * S) weights[thread] = w[(k * C + c) * R * S + thread];
    __syncthreads();  // The patch is whole.
    for (int r = 0; r < R; ++r) {
      for (int s = 0; s < S; ++s) sum += weights[r * S + s] * patch[threadIdx.y + r][threadIdx.x + s];
    }
    __syncthreads();  // Nobody needs it any more.
  }
  const int p = top + threadIdx.y, q = left + threadIdx.x;
  if (p < P && q < Q) y[((n * K + k) * P + p) * Q + q] = sum;
}

dim3 grid_for(Convolution conv) { return dim3(divide_up(conv.Q, side), divide_up(conv.P, side), conv.N * conv.K); }

void conv_direct(Convolution conv, const float* x, const float* w, float* y) {
  direct_kernel<<<grid_for(conv), dim3(side, side)>>>(conv, x, w, y);
}

void conv_tiled(Convolution conv, const float* x, const float* w, float* y) {
  tiled_kernel<<<grid_for(conv), dim3(side, side)>>>(conv, x, w, y);
}
