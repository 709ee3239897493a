// The same tiles with WMMA, which hides who holds which sum. So ragged edges are stored by way of shared memory.
#include <mma.h>

#include "exercises/labs/15_tensor_cores/interface.cuh"

namespace wmma = nvcuda::wmma;

constexpr int side = 64, depth = 16, threads = 128;
constexpr int pitch = depth + 8;  // Rows 48 bytes apart put any eight of them in different banks.

/// Each thread copies eight halves.
__device__ void stage(__half (&tile)[side][pitch], const __half* matrix, int rows, int K, int top, int first) {
  const int row = threadIdx.x / 2, k = threadIdx.x % 2 * 8;
  uint4 run{};
  if (top + row < rows && first + k < K) run = *reinterpret_cast<const uint4*>(&matrix[(top + row) * K + first + k]);
  *reinterpret_cast<uint4*>(&tile[row][k]) = run;
}

__global__ void gemm_kernel(int M, int N, int K, const __half* A, const __half* B, float* C) {
  __shared__ __align__(32) __half a_tile[side][pitch];
  __shared__ __align__(32) __half b_tile[side][pitch];
  __shared__ __align__(32) float c_tile[side][side];
  const int top = blockIdx.y * side, left = blockIdx.x * side, warp = threadIdx.x / 32;

  wmma::fragment<wmma::matrix_a, 16, 16, depth, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, depth, __half, wmma::col_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, depth, float> sums[side / 16];
  for (auto& part : sums) wmma::fill_fragment(part, 0.0F);
  for (int first = 0; first < K; first += depth) {
    stage(a_tile, A, M, K, top, first);
    stage(b_tile, B, N, K, left, first);
    __syncthreads();
    wmma::load_matrix_sync(a, a_tile[16 * warp], pitch);
    for (int j = 0; j < side / 16; ++j) {
      wmma::load_matrix_sync(b, b_tile[16 * j], pitch);
      wmma::mma_sync(sums[j], a, b, sums[j]);
    }
    __syncthreads();
  }

  for (int j = 0; j < side / 16; ++j)
    wmma::store_matrix_sync(&c_tile[16 * warp][16 * j], sums[j], side, wmma::mem_row_major);
  __syncthreads();
  for (int i = threadIdx.x; i < side * side; i += threads) {
    const int m = top + i / side, n = left + i % side;
    if (m < M && n < N) C[m * N + n] = c_tile[i / side][i % side];
  }
}

void gemm_mma(int M, int N, int K, const __half* A, const __half* B, float* C) {
  gemm_kernel<<<dim3(divide_up(N, side), divide_up(M, side)), threads>>>(M, N, K, A, B, C);
}
