// A 32 x 32 tile goes in by rows and out by columns. Each thread moves four cells, to keep more loads in flight.
#include "exercises/labs/05_transpose/interface.cuh"

constexpr int side = 32, rows_at_once = 8;

__global__ void transpose_kernel(int C, int S, const float* x, float* y) {
  __shared__ float tile[side][side + 1];
  const int n = blockIdx.z, first_c = blockIdx.y * side, first_s = blockIdx.x * side;

  for (int row = threadIdx.y; row < side; row += rows_at_once) {
    const int c = first_c + row, s = first_s + threadIdx.x;
    if (c < C && s < S) tile[row][threadIdx.x] = x[(n * C + c) * S + s];
  }
  __syncthreads();
  for (int row = threadIdx.y; row < side; row += rows_at_once) {
    const int c = first_c + threadIdx.x, s = first_s + row;
    if (c < C && s < S) y[(n * S + s) * C + c] = tile[threadIdx.x][row];
  }
}

void nchw_to_nhwc(int N, int C, int S, const float* x, float* y) {
  const dim3 grid(divide_up(S, side), divide_up(C, side), N);
  transpose_kernel<<<grid, dim3(side, rows_at_once)>>>(C, S, x, y);
}
