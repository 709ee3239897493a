// One function defines the unrolled matrix. im2col stores it, and the GEMM makes its tiles on demand.
#include "exercises/labs/12_implicit_gemm/interface.cuh"

constexpr int side = 32, per_thread = 4, thread_rows = side / per_thread;

__device__ float unrolled(const Convolution& conv, const float* x, int row, int column) {
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  const int c = row / (R * S), r = row / S % R, s = row % S;
  const int n = column / (P * Q), p = column / Q % P, q = column % Q;
  const int h = p * stride - pad + r * dilation, v = q * stride - pad + s * dilation;
  return h >= 0 && h < H && v >= 0 && v < W ? x[((n * C + c) * H + h) * W + v] : 0;
}

__global__ void im2col_kernel(Convolution conv, int width, const float* x, float* columns) {
  const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (column < width) columns[row * width + column] = unrolled(conv, x, row, column);
}

__global__ void gemm_kernel(Convolution conv, const float* x, const float* w, float* y) {
  __shared__ float w_tile[side][side], x_tile[side][side];
  const int depth = conv.C * conv.R * conv.S, cells = conv.P * conv.Q, width = conv.N * cells;
  const int lane = threadIdx.x, top = blockIdx.y * side, column = blockIdx.x * side + lane;

  float sums[per_thread] = {};
  for (int first = 0; first < depth; first += side) {
    for (int row = threadIdx.y; row < side; row += thread_rows) {
      w_tile[row][lane] = top + row < conv.K && first + lane < depth ? w[(top + row) * depth + first + lane] : 0;
      x_tile[row][lane] = first + row < depth && column < width ? unrolled(conv, x, first + row, column) : 0;
    }
    __syncthreads();
    for (int j = 0; j < side; ++j) {
      const float input = x_tile[j][lane];
      for (int i = 0; i < per_thread; ++i) sums[i] += w_tile[threadIdx.y * per_thread + i][j] * input;
    }
    __syncthreads();
  }

  for (int i = 0; i < per_thread; ++i) {
    const int k = top + threadIdx.y * per_thread + i;
    if (k < conv.K && column < width) y[(column / cells * conv.K + k) * cells + column % cells] = sums[i];
  }
}

void im2col(Convolution conv, const float* x, float* columns) {
  const int width = conv.N * conv.P * conv.Q;
  const dim3 grid(divide_up(width, 256), conv.C * conv.R * conv.S);
  im2col_kernel<<<grid, 256>>>(conv, width, x, columns);
}

void conv_implicit_gemm(Convolution conv, const float* x, const float* w, float* y) {
  const dim3 grid(divide_up(conv.N * conv.P * conv.Q, side), divide_up(conv.K, side));
  gemm_kernel<<<grid, dim3(side, thread_rows)>>>(conv, x, w, y);
}
