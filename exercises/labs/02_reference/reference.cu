// Lab 2: convolution is index arithmetic. The handout is docs/labs/02-reference.md.
#include "exercises/labs/02_reference/interface.cuh"

// Plain C++ goes here. It runs as a kernel of one thread, so that the checks can watch its accesses.
__global__ void loops(Problem problem, const float* x, Strides x_strides, const float* w, float* y, Strides y_strides) {
  // TODO: work out P and Q, then every element of y.
}

void convolve(Problem problem, const float* x, Strides x_strides, const float* w, float* y, Strides y_strides) {
  loops<<<1, 1>>>(problem, x, x_strides, w, y, y_strides);
}
