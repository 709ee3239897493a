// Lab 15: tensor cores and mixed precision. The handout is docs/labs/15-tensor-cores.md.
#include "exercises/labs/15_tensor_cores/interface.cuh"

constexpr int side = 64, depth = 16;  // A block's tile of C, and its step along K.
constexpr int threads = 128;          // Four warps, with 16 rows of the tile each.

__global__ void gemm_kernel(int M, int N, int K, const __half* A, const __half* B, float* C) {
  // TODO: for each step, stage both tiles in shared memory, load fragments from them, and multiply.
  // TODO: store each lane's sums.
}

void gemm_mma(int M, int N, int K, const __half* A, const __half* B, float* C) {
  gemm_kernel<<<dim3(divide_up(N, side), divide_up(M, side)), threads>>>(M, N, K, A, B, C);
}
