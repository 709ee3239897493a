// Lab 7: stable statistics in one sweep. The handout is docs/labs/07-softmax.md.
#include "exercises/labs/07_softmax/interface.cuh"

// A block of one warp takes each row.
__global__ void forward_kernel(int columns, bool logarithm, const float* x, float* y) {
  // TODO: one sweep for the row's maximum and sum, and a second to write y.
}

void softmax_forward(int rows, int columns, bool logarithm, const float* x, float* y) {
  forward_kernel<<<rows, 32>>>(columns, logarithm, x, y);
}

void softmax_backward(int rows, int columns, bool logarithm, const float* y, const float* dy, float* dx) {
  // TODO
}
