// Lab 3: one thread per element. The handout is docs/labs/03-activation.md.
#include "exercises/labs/03_activation/interface.cuh"

constexpr int threads = 256;  // In a block.

__global__ void forward_kernel(Activation f, int n, float alpha, const float* x, float beta, float* y) {
  // TODO: find this thread's element, and compute it.
}

void activation_forward(Activation f, int n, float alpha, const float* x, float beta, float* y) {
  const int blocks = 1;  // TODO: enough for n elements.
  forward_kernel<<<blocks, threads>>>(f, n, alpha, x, beta, y);
}

void activation_backward(Activation f, int n, const float* y, const float* dy, float* dx) {
  // TODO: write a second kernel, and launch it.
}
