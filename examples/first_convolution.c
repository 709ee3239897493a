/* One small convolution on all three tiers. The arrays are ordinary host memory, which every tier accepts. */
#include <stdio.h>
#include <stdlib.h>
#include <tierdnn.h>

static void check(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  char reason[500];
  cudnnGetLastErrorString(reason, sizeof reason);
  fprintf(stderr, "%s\n", reason);
  exit(1);
}

int main(void) {
  // [describe]
  cudnnTensorDescriptor_t x_desc, y_desc;
  cudnnFilterDescriptor_t w_desc;
  cudnnConvolutionDescriptor_t conv;
  check(cudnnCreateTensorDescriptor(&x_desc));
  check(cudnnCreateTensorDescriptor(&y_desc));
  check(cudnnCreateFilterDescriptor(&w_desc));
  check(cudnnCreateConvolutionDescriptor(&conv));
  check(cudnnSetTensor4dDescriptor(x_desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 3, 3));
  check(cudnnSetTensor4dDescriptor(y_desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 2, 2));
  check(cudnnSetFilter4dDescriptor(w_desc, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 2, 2));
  check(cudnnSetConvolution2dDescriptor(conv, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  // [describe]

  // [run]
  cudnnHandle_t handle;
  check(cudnnCreate(&handle));
  const float x[] = {1, 2, 3, 4, 5, 6, 7, 8, 9}, w[] = {1, 0, 2, -1}, alpha = 1, beta = 0;
  for (int tier = 0; tier <= 2; ++tier) {
    float y[4] = {0};
    check(tierdnnSetTier(handle, tier));
    check(cudnnConvolutionForward(handle, &alpha, x_desc, x, w_desc, w, conv, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM,
                                  NULL, 0, &beta, y_desc, y));
    printf("tier %d: %g %g %g %g\n", tier, y[0], y[1], y[2], y[3]);
  }
  // [run]

  check(cudnnDestroy(handle));
  check(cudnnDestroyConvolutionDescriptor(conv));
  check(cudnnDestroyFilterDescriptor(w_desc));
  check(cudnnDestroyTensorDescriptor(y_desc));
  check(cudnnDestroyTensorDescriptor(x_desc));
  return 0;
}
