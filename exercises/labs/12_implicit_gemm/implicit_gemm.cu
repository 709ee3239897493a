// Lab 12: convolution is a GEMM. The handout is docs/labs/12-implicit-gemm.md.
#include "exercises/labs/12_implicit_gemm/interface.cuh"

// One element of the matrix. Both kernels can use it.
__device__ float unrolled(const Convolution& conv, const float* x, int row, int column) {
  return 0;  // TODO
}

void im2col(Convolution conv, const float* x, float* columns) {
  // TODO: a thread for each element.
}

void conv_implicit_gemm(Convolution conv, const float* x, const float* w, float* y) {
  // TODO: your GEMM, with another way to load B and to store C.
}
