// A thread for each element.
#include "exercises/template/interface.cuh"

__global__ void reverse_kernel(int n, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[n - 1 - i];
}

void reverse(int n, const float* x, float* y) { reverse_kernel<<<divide_up(n, 256), 256>>>(n, x, y); }
