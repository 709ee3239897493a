// Lab 13: backward is the adjoint. The handout is docs/labs/13-backward.md.
#include "exercises/labs/13_backward/interface.cuh"

__global__ void backward_data_kernel(Convolution conv, const float* w, const float* dy, float* dx) {
  const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = conv;
  // TODO: a thread for each element of dx.
}

void conv_backward_data(Convolution conv, const float* w, const float* dy, float* dx) {
  const int inputs = conv.N * conv.C * conv.H * conv.W;
  backward_data_kernel<<<divide_up(inputs, 256), 256>>>(conv, w, dy, dx);
}

void conv_backward_filter(Convolution conv, const float* x, const float* dy, float* dw) {
  // TODO: there are few weights, and each has a long sum.
}
