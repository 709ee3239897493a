// y as a matrix whose rows are contiguous, with a warp for each row.
#include "exercises/labs/04_bias/interface.cuh"

__global__ void add_to_rows(bool bias_along_row, int rows, int columns, int C, const float* bias, float* y) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row >= rows) return;
  for (int column = threadIdx.x; column < columns; column += warpSize) {
    y[row * columns + column] += bias[bias_along_row ? column : row % C];
  }
}

void add_bias(Layout layout, Sizes s, const float* bias, float* y) {
  const bool nhwc = layout == Layout::nhwc;
  const int rows = nhwc ? s.N * s.H * s.W : s.N * s.C, columns = nhwc ? s.C : s.H * s.W;
  simt::launch(add_to_rows, divide_up(rows, 8), dim3(32, 8), 0, nullptr, nhwc, rows, columns, s.C, bias, y);
}
