// One thread per element.
#include "exercises/labs/03_activation/interface.cuh"

constexpr int threads = 256;

__global__ void forward_kernel(Activation f, int n, float alpha, const float* x, float beta, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float result = alpha * (f == Activation::relu ? fmaxf(x[i], 0) : tanhf(x[i]));
  if (beta != 0) result += beta * y[i];
  y[i] = result;
}

__global__ void backward_kernel(Activation f, int n, const float* y, const float* dy, float* dx) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float output = y[i];
  const float slope = f == Activation::relu ? (output > 0 ? 1 : 0) : 1 - output * output;
  dx[i] = slope * dy[i];
}

void activation_forward(Activation f, int n, float alpha, const float* x, float beta, float* y) {
  forward_kernel<<<divide_up(n, threads), threads>>>(f, n, alpha, x, beta, y);
}

void activation_backward(Activation f, int n, const float* y, const float* dy, float* dx) {
  backward_kernel<<<divide_up(n, threads), threads>>>(f, n, y, dy, dx);
}
