// Two buffers take turns, so that one barrier a step is enough. Each thread has four outputs of a 32 x 32 tile.
#include "exercises/labs/10_gemm_shared/interface.cuh"

__global__ void gemm_kernel(int M, int N, int K, const float* A, const float* B, float* C) {
  __shared__ float a[2][32][32], b[2][32][32];
  const int top = 32 * blockIdx.x, lane = threadIdx.x, n = 32 * blockIdx.y + lane;
  float sums[4] = {};
  for (int step = 0; 32 * step < K; ++step) {
    const int turn = step % 2, depth = min(32, K - 32 * step);
    for (int row = threadIdx.y; row < 32; row += 8) {
      if (top + row < M && lane < depth) a[turn][row][lane] = A[(top + row) * K + 32 * step + lane];
      if (row < depth && n < N) b[turn][row][lane] = B[(32 * step + row) * N + n];
    }
    __syncthreads();
    for (int i = 0; i < 4; ++i) {
      const int row = threadIdx.y + 8 * i;
      if (top + row >= M || n >= N) continue;
#pragma unroll 8
      for (int k = 0; k < depth; ++k) sums[i] = fmaf(a[turn][row][k], b[turn][k][lane], sums[i]);
    }
  }
  for (int i = 0; i < 4; ++i) {
    const int m = top + threadIdx.y + 8 * i;
    if (m < M && n < N) C[m * N + n] = sums[i];
  }
}

void gemm_shared(int M, int N, int K, const float* A, const float* B, float* C) {
  simt::launch(gemm_kernel, dim3((M + 31) / 32, (N + 31) / 32), dim3(32, 8), 0, nullptr, M, N, K, A, B, C);
}
