// The definition, loop for loop.
#include "exercises/labs/02_reference/interface.cuh"

__device__ int offset(Strides strides, int n, int c, int h, int w) {
  return n * strides.n + c * strides.c + h * strides.h + w * strides.w;
}

__global__ void loops(Problem problem, const float* x, Strides x_strides, const float* w, float* y, Strides y_strides) {
  const auto [N, C, H, W, K, R, S, pad, stride, dilation] = problem;
  const int P = (H + 2 * pad - dilation * (R - 1) - 1) / stride + 1;
  const int Q = (W + 2 * pad - dilation * (S - 1) - 1) / stride + 1;
  for (int i = 0; i < N * K * P * Q; ++i) {
    const int n = i / (K * P * Q), k = i / (P * Q) % K, p = i / Q % P, q = i % Q;
    float sum = 0;
    for (int c = 0; c < C; ++c) {
      for (int r = 0; r < R; ++r) {
        for (int s = 0; s < S; ++s) {
          const int h = p * stride - pad + r * dilation;
          const int v = q * stride - pad + s * dilation;
          if (h < 0 || h >= H || v < 0 || v >= W) continue;
          sum += w[((k * C + c) * R + r) * S + s] * x[offset(x_strides, n, c, h, v)];
        }
      }
    }
    y[offset(y_strides, n, k, p, q)] = sum;
  }
}

void convolve(Problem problem, const float* x, Strides x_strides, const float* w, float* y, Strides y_strides) {
  loops<<<1, 1>>>(problem, x, x_strides, w, y, y_strides);
}
