// One kernel for any element-wise operation. Its threads stride over the data, about four elements each.
#include "exercises/labs/03_activation/interface.cuh"

template <class Operation>
__global__ void for_each(int n, Operation operation) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) operation(i);
}

struct Forward {
  __device__ void operator()(int i) const {
    const float value = x[i];
    const float activated = f == Activation::tanh ? 1 - 2 / (expf(2 * value) + 1) : value < 0 ? 0 : value;
    y[i] = beta == 0 ? alpha * activated : alpha * activated + beta * y[i];
  }

  Activation f;
  float alpha, beta;
  const float* x;
  float* y;
};

struct Backward {
  __device__ void operator()(int i) const {
    const float value = y[i], gradient = dy[i];
    dx[i] = f == Activation::tanh ? gradient * (1 - value) * (1 + value) : value <= 0 ? 0 : gradient;
  }

  Activation f;
  const float *y, *dy;
  float* dx;
};

void activation_forward(Activation f, int n, float alpha, const float* x, float beta, float* y) {
  simt::launch(for_each<Forward>, n / 512 + 1, 128, 0, nullptr, n, Forward{f, alpha, beta, x, y});
}

void activation_backward(Activation f, int n, const float* y, const float* dy, float* dx) {
  simt::launch(for_each<Backward>, n / 512 + 1, 128, 0, nullptr, n, Backward{f, y, dy, dx});
}
