/* Passes the stand-in driver's GPU memory to each kind of call that touches memory, and prints what they answer. */
#include <stdio.h>
#include <tierdnn.h>

void* gpu_memory(void);
float* pinned_float(void);

static void show(cudnnStatus_t status) {
  char message[1000];
  cudnnGetLastErrorString(message, sizeof message);
  printf("%d %s\n", status, message);
}

int main(void) {
  float one = 1, host[1] = {2}, *gpu = gpu_memory();
  cudnnHandle_t handle;
  cudnnTensorDescriptor_t x;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t convolution;
  cudnnDropoutDescriptor_t dropout;
  if (cudnnCreate(&handle) || cudnnCreateTensorDescriptor(&x) || cudnnCreateFilterDescriptor(&w) ||
      cudnnCreateConvolutionDescriptor(&convolution) || cudnnCreateDropoutDescriptor(&dropout) ||
      cudnnSetTensor4dDescriptor(x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 1) ||
      cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 1, 1, 1, 1) ||
      cudnnSetConvolution2dDescriptor(convolution, 0, 0, 1, 1, 1, 1, CUDNN_CONVOLUTION, CUDNN_DATA_FLOAT)) {
    return 10;
  }
  if (cudnnAddTensor(handle, &one, x, pinned_float(), &one, x, host) || host[0] != 2 + 3) return 11;

  int count;
  cudnnConvolutionFwdAlgoPerf_t found;
  show(cudnnScaleTensor(handle, x, host, &one));
  show(cudnnSetTensor(handle, x, gpu, &one));
  show(cudnnAddTensor(handle, &one, x, gpu, &one, x, host));
  show(cudnnFindConvolutionForwardAlgorithmEx(handle, x, gpu, w, &one, convolution, x, host, 1, &count, &found, 0, 0));
  show(cudnnSetDropoutDescriptor(dropout, handle, 0, gpu, 1024, 1));
  show(tierdnnMemcpy(handle, host, gpu, sizeof host));
  return 0;
}
