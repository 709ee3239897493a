// Lab 10: tiling raises intensity. The handout is docs/labs/10-gemm-shared.md.
#include "exercises/labs/10_gemm_shared/interface.cuh"

constexpr int side = 16;

// This is right, but loads two numbers for every multiply-add. TODO: stage tiles of A and B in shared memory.
__global__ void gemm_kernel(int M, int N, int K, const float* A, const float* B, float* C) {
  const int m = blockIdx.y * side + threadIdx.y, n = blockIdx.x * side + threadIdx.x;
  if (m >= M || n >= N) return;
  float sum = 0;
  for (int k = 0; k < K; ++k) sum += A[m * K + k] * B[k * N + n];
  C[m * N + n] = sum;
}

void gemm_shared(int M, int N, int K, const float* A, const float* B, float* C) {
  gemm_kernel<<<dim3(divide_up(N, side), divide_up(M, side)), dim3(side, side)>>>(M, N, K, A, B, C);
}
