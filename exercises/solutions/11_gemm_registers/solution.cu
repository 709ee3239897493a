// Each thread keeps 4 x 4 sums in registers, and adds an outer product to them for every k.
#include "exercises/labs/11_gemm_registers/interface.cuh"

constexpr int side = 64, depth = 16, per_thread = 4;

/// Four elements of a row, with 0 for those outside the matrix.
__device__ float4 load_four(const float* matrix, int rows, int columns, int ld, int row, int column) {
  const int at = row * ld + column, left = row < rows ? columns - column : 0;
  if (left >= 4 && at % 4 == 0) return *reinterpret_cast<const float4*>(matrix + at);
  return make_float4(left > 0 ? matrix[at] : 0, left > 1 ? matrix[at + 1] : 0, left > 2 ? matrix[at + 2] : 0,
                     left > 3 ? matrix[at + 3] : 0);
}

__global__ void gemm_kernel(Gemm gemm, const float* A, const float* B, float* C) {
  __shared__ __align__(16) float a_tile[side][depth];
  __shared__ __align__(16) float b_tile[depth][side];
  const auto [M, N, K, lda, ldb, ldc] = gemm;
  const int top = blockIdx.y * side, left = blockIdx.x * side;
  const int row = threadIdx.y * per_thread, column = threadIdx.x * per_thread;

  // The four floats of each tile that this thread loads.
  const int cell = 4 * (threadIdx.y * blockDim.x + threadIdx.x);
  const int a_row = cell / depth, a_column = cell % depth, b_row = cell / side, b_column = cell % side;

  float sums[per_thread][per_thread] = {};
  for (int first = 0; first < K; first += depth) {
    *reinterpret_cast<float4*>(&a_tile[a_row][a_column]) = load_four(A, M, K, lda, top + a_row, first + a_column);
    *reinterpret_cast<float4*>(&b_tile[b_row][b_column]) = load_four(B, K, N, ldb, first + b_row, left + b_column);
    __syncthreads();  // The tiles are whole.
    for (int k = 0; k < depth; ++k) {
      float a[per_thread], b[per_thread];
      for (int i = 0; i < per_thread; ++i) {
        a[i] = a_tile[row + i][k];
        b[i] = b_tile[k][column + i];
      }
      for (int i = 0; i < per_thread; ++i) {
        for (int j = 0; j < per_thread; ++j) sums[i][j] += a[i] * b[j];
      }
    }
    __syncthreads();  // Nobody needs them any more.
  }

  for (int i = 0; i < per_thread; ++i) {
    for (int j = 0; j < per_thread; ++j) {
      const int m = top + row + i, n = left + column + j;
      if (m < M && n < N) C[m * ldc + n] = sums[i][j];
    }
  }
}

void gemm_registers(Gemm gemm, const float* A, const float* B, float* C) {
  const dim3 grid(divide_up(gemm.N, side), divide_up(gemm.M, side)), block(side / per_thread, side / per_thread);
  gemm_kernel<<<grid, block>>>(gemm, A, B, C);
}
