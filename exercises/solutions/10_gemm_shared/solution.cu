// A block steps along K, with one tile of each matrix in shared memory.
#include "exercises/labs/10_gemm_shared/interface.cuh"

constexpr int side = 16;

__global__ void gemm_kernel(int M, int N, int K, const float* A, const float* B, float* C) {
  __shared__ float a_tile[side][side], b_tile[side][side];
  const int row = threadIdx.y, column = threadIdx.x;
  const int m = blockIdx.y * side + row, n = blockIdx.x * side + column;

  float sum = 0;
  for (int first = 0; first < K; first += side) {
    a_tile[row][column] = m < M && first + column < K ? A[m * K + first + column] : 0;
    b_tile[row][column] = first + row < K && n < N ? B[(first + row) * N + n] : 0;
    __syncthreads();  // The tiles are whole.
    for (int k = 0; k < side; ++k) sum += a_tile[row][k] * b_tile[k][column];
    __syncthreads();  // Nobody needs them any more.
  }
  if (m < M && n < N) C[m * N + n] = sum;
}

void gemm_shared(int M, int N, int K, const float* A, const float* B, float* C) {
  gemm_kernel<<<dim3(divide_up(N, side), divide_up(M, side)), dim3(side, side)>>>(M, N, K, A, B, C);
}
