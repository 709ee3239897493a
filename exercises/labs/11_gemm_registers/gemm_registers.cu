// Lab 11: register tiling. The handout is docs/labs/11-gemm-registers.md.
#include "exercises/labs/11_gemm_registers/interface.cuh"

constexpr int side = 64, depth = 16;  // A block's tile of C, and its step along K.
constexpr int per_thread = 4;         // A thread has 4 x 4 of the tile.

__global__ void gemm_kernel(Gemm gemm, const float* A, const float* B, float* C) {
  const auto [M, N, K, lda, ldb, ldc] = gemm;
  // TODO: start from your answer to lab 10.
}

void gemm_registers(Gemm gemm, const float* A, const float* B, float* C) {
  const dim3 grid(divide_up(gemm.N, side), divide_up(gemm.M, side)), block(side / per_thread, side / per_thread);
  gemm_kernel<<<grid, block>>>(gemm, A, B, C);
}
