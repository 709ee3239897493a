// Everything is described and allocated once. The loop only makes calls.
#include "exercises/labs/01_descriptors/interface.cuh"

namespace {

cudnnTensorDescriptor_t describe(int n, int c, int h, int w) {
  cudnnTensorDescriptor_t desc;
  check(cudnnCreateTensorDescriptor(&desc));
  check(cudnnSetTensor4dDescriptor(desc, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, n, c, h, w));
  return desc;
}

}  // namespace

void classify(cudnnHandle_t handle, Network net, const float* x, const float* w, float* y) {
  cudnnFilterDescriptor_t w_desc;
  cudnnConvolutionDescriptor_t conv;
  cudnnActivationDescriptor_t relu;
  cudnnPoolingDescriptor_t pool;
  check(cudnnCreateFilterDescriptor(&w_desc));
  check(cudnnCreateConvolutionDescriptor(&conv));
  check(cudnnCreateActivationDescriptor(&relu));
  check(cudnnCreatePoolingDescriptor(&pool));
  check(cudnnSetFilter4dDescriptor(w_desc, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, net.K, net.C, net.R, net.R));
  check(cudnnSetConvolution2dDescriptor(conv, net.pad, net.pad, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(cudnnSetConvolutionMathType(conv, CUDNN_FMA_MATH));
  check(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
  check(cudnnSetPooling2dDescriptor(pool, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2));

  int n, k, p, q;
  cudnnTensorDescriptor_t x_desc = describe(net.N, net.C, net.H, net.W);
  check(cudnnGetConvolution2dForwardOutputDim(conv, x_desc, w_desc, &n, &k, &p, &q));
  cudnnTensorDescriptor_t features_desc = describe(n, k, p, q);
  const size_t features_bytes = sizeof(float) * n * k * p * q;
  check(cudnnGetPooling2dForwardOutputDim(pool, features_desc, &n, &k, &p, &q));
  cudnnTensorDescriptor_t y_desc = describe(n, k, p, q);

  const auto algo = CUDNN_CONVOLUTION_FWD_ALGO_GEMM;
  size_t workspace_bytes;
  void *features, *workspace;
  check(cudnnGetConvolutionForwardWorkspaceSize(handle, x_desc, w_desc, conv, features_desc, algo, &workspace_bytes));
  check(tierdnnMalloc(handle, &workspace, workspace_bytes));
  check(tierdnnMalloc(handle, &features, features_bytes));

  const float alpha = 1, beta = 0;
  for (int batch = 0; batch < net.batches; ++batch) {
    const float* in = x + batch * net.N * net.C * net.H * net.W;
    float* out = y + batch * n * k * p * q;
    check(cudnnConvolutionForward(handle, &alpha, x_desc, in, w_desc, w, conv, algo, workspace, workspace_bytes, &beta,
                                  features_desc, features));
    check(cudnnActivationForward(handle, relu, &alpha, features_desc, features, &beta, features_desc, features));
    check(cudnnPoolingForward(handle, pool, &alpha, features_desc, features, &beta, y_desc, out));
    check(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_CHANNEL, &alpha, y_desc, out, &beta,
                              y_desc, out));
  }

  check(tierdnnFree(handle, features));
  check(tierdnnFree(handle, workspace));
  for (cudnnTensorDescriptor_t desc : {x_desc, features_desc, y_desc}) check(cudnnDestroyTensorDescriptor(desc));
  check(cudnnDestroyFilterDescriptor(w_desc));
  check(cudnnDestroyConvolutionDescriptor(conv));
  check(cudnnDestroyActivationDescriptor(relu));
  check(cudnnDestroyPoolingDescriptor(pool));
}
