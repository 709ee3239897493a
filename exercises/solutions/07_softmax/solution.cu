// A warp for each row. The maximum and the sum are found together, as one mergeable pair.
#include <cfloat>

#include "exercises/labs/07_softmax/interface.cuh"

constexpr int rows_per_block = 4;

struct Statistics {
  float max, sum;  // The sum is of exp(x - max).
};

__device__ Statistics merge(Statistics a, Statistics b) {
  const float max = fmaxf(a.max, b.max);
  return {max, a.sum * expf(a.max - max) + b.sum * expf(b.max - max)};
}

__global__ void forward_kernel(int rows, int columns, bool logarithm, const float* x, float* y) {
  const int row = blockIdx.x * rows_per_block + threadIdx.y;
  if (row >= rows) return;  // A whole warp leaves, so no shuffle misses a lane.

  Statistics all{-FLT_MAX, 0};
  for (int c = threadIdx.x; c < columns; c += 32) all = merge(all, {x[row * columns + c], 1});
  for (int bit = 1; bit < 32; bit *= 2) {
    all = merge(all, {__shfl_xor_sync(all_lanes, all.max, bit), __shfl_xor_sync(all_lanes, all.sum, bit)});
  }
  for (int c = threadIdx.x; c < columns; c += 32) {
    const float shifted = x[row * columns + c] - all.max;
    y[row * columns + c] = logarithm ? shifted - logf(all.sum) : expf(shifted) / all.sum;
  }
}

__global__ void backward_kernel(int rows, int columns, bool logarithm, const float* y, const float* dy, float* dx) {
  const int row = blockIdx.x * rows_per_block + threadIdx.y;
  if (row >= rows) return;
  const int first = row * columns + threadIdx.x, end = (row + 1) * columns;

  float sum = 0;
  for (int i = first; i < end; i += 32) sum += logarithm ? dy[i] : y[i] * dy[i];
  for (int bit = 1; bit < 32; bit *= 2) sum += __shfl_xor_sync(all_lanes, sum, bit);
  for (int i = first; i < end; i += 32) dx[i] = logarithm ? dy[i] - expf(y[i]) * sum : y[i] * (dy[i] - sum);
}

void softmax_forward(int rows, int columns, bool logarithm, const float* x, float* y) {
  const dim3 block(32, rows_per_block);
  forward_kernel<<<divide_up(rows, rows_per_block), block>>>(rows, columns, logarithm, x, y);
}

void softmax_backward(int rows, int columns, bool logarithm, const float* y, const float* dy, float* dx) {
  const dim3 block(32, rows_per_block);
  backward_kernel<<<divide_up(rows, rows_per_block), block>>>(rows, columns, logarithm, y, dy, dx);
}
