// Lab 1: descriptors describe memory. The handout is docs/labs/01-descriptors.md.
#include "exercises/labs/01_descriptors/interface.cuh"

void classify(cudnnHandle_t handle, Network net, const float* x, const float* w, float* y) {
  cudnnTensorDescriptor_t x_desc;
  check(cudnnCreateTensorDescriptor(&x_desc));
  check(cudnnSetTensor4dDescriptor(x_desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, net.N, net.C, net.H, net.W));

  // TODO: describe the filter, the convolution, the ReLU, the pooling and their outputs.
  // TODO: get the convolution's output and its workspace from tierdnnMalloc.

  for (int batch = 0; batch < net.batches; ++batch) {
    // TODO: the four calls.
  }

  // TODO: give back all that you made.
  check(cudnnDestroyTensorDescriptor(x_desc));
}
