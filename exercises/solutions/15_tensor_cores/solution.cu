// Four warps share a 64 x 64 tile. Each has 16 of its rows, as eight fragments of 16 x 8 sums.
#include "exercises/labs/15_tensor_cores/interface.cuh"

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
  __shared__ __align__(16) __half a_tile[side][pitch];
  __shared__ __align__(16) __half b_tile[side][pitch];
  const int top = blockIdx.y * side, left = blockIdx.x * side;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;

  float sums[side / 8][4] = {};
  for (int first = 0; first < K; first += depth) {
    stage(a_tile, A, M, K, top, first);
    stage(b_tile, B, N, K, left, first);
    __syncthreads();
    unsigned a[4], b[4];
    simt::load_matrices(a, &a_tile[16 * warp + lane % 16][lane / 16 * 8]);
    for (int j = 0; j < side / 16; ++j) {
      simt::load_matrices(b, &b_tile[16 * j + lane % 16][lane / 16 * 8]);
      simt::mma<__half>(sums[2 * j], a, b[0], b[2]);
      simt::mma<__half>(sums[2 * j + 1], a, b[1], b[3]);
    }
    __syncthreads();
  }

  for (int j = 0; j < side / 8; ++j) {
    for (int i = 0; i < 4; ++i) {
      const int m = top + 16 * warp + lane / 4 + i / 2 * 8, n = left + 8 * j + lane % 4 * 2 + i % 2;
      if (m < M && n < N) C[m * N + n] = sums[j][i];
    }
  }
}

void gemm_mma(int M, int N, int K, const __half* A, const __half* B, float* C) {
  gemm_kernel<<<dim3(divide_up(N, side), divide_up(M, side)), threads>>>(M, N, K, A, B, C);
}
