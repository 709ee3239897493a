// Lab 8: gather beats scatter. The handout is docs/labs/08-pooling.md.
#include "exercises/labs/08_pooling/interface.cuh"

__global__ void forward_kernel(Pooling pool, const float* x, float* y) {
  // TODO: a thread for each element of y.
}

void pool_forward(Pooling pool, const float* x, float* y) {
  forward_kernel<<<divide_up(pool.planes * pool.P * pool.Q, 256), 256>>>(pool, x, y);
}

void pool_backward(Pooling pool, const float* x, const float* dy, float* dx) {
  // TODO: a thread for each element of what?
}
