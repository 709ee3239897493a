// A kernel, cuDNN and a copy share a stream and device memory.
#include <cudnn.h>

#include "expect.h"

__global__ void count_from(float* x, float first) { x[threadIdx.x] = first + static_cast<float>(threadIdx.x); }

int main(int argc, char**) {
  cudnnHandle_t handle = nullptr;
  cudnnTensorDescriptor_t four = nullptr;
  cudnnActivationDescriptor_t relu = nullptr;
  cudaStream_t stream = nullptr;
  float *x = nullptr, y[4] = {};
  const float one = 1, zero = 0;
  OK(cudaStreamCreate(&stream));
  OK(cudaMalloc(&x, sizeof(y)));
  OK(cudnnCreate(&handle));
  OK(cudnnSetStream(handle, stream));
  OK(cudnnCreateTensorDescriptor(&four));
  OK(cudnnSetTensor4dDescriptor(four, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, 4));
  OK(cudnnCreateActivationDescriptor(&relu));
  OK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));

  count_from<<<1, 4, 0, stream>>>(x, -2);
  OK(cudnnActivationForward(handle, relu, &one, four, x, &zero, four, x));
  OK(cudaMemcpy(y, x, sizeof(y), cudaMemcpyDeviceToHost));
  EXPECT(y[0], 0);
  EXPECT(y[3], 1);

  if (argc > 1) cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  OK(cudaFree(x));
  return failures;
}
