// Both passes gather: a thread for each element that is written.
#include "exercises/labs/08_pooling/interface.cuh"

/// The part of a window that lies inside the image.
struct Window {
  __device__ Window(const Pooling& pool, int p, int q)
      : top(max(p * pool.stride - pool.pad, 0)),
        left(max(q * pool.stride - pool.pad, 0)),
        bottom(min(p * pool.stride - pool.pad + pool.window, pool.H)),
        right(min(q * pool.stride - pool.pad + pool.window, pool.W)) {}

  __device__ int cells() const { return (bottom - top) * (right - left); }

  int top, left, bottom, right;
};

/// The offset of the first maximum.
__device__ int winner(const Window& window, int W, const float* plane) {
  int best = window.top * W + window.left;
  for (int h = window.top; h < window.bottom; ++h) {
    for (int w = window.left; w < window.right; ++w) {
      if (plane[h * W + w] > plane[best]) best = h * W + w;
    }
  }
  return best;
}

__global__ void forward_kernel(Pooling pool, const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= pool.planes * pool.P * pool.Q) return;
  const float* plane = x + i / (pool.P * pool.Q) * pool.H * pool.W;
  const Window window(pool, i / pool.Q % pool.P, i % pool.Q);

  float sum = 0, greatest = -INFINITY;
  for (int h = window.top; h < window.bottom; ++h) {
    for (int w = window.left; w < window.right; ++w) {
      const float value = plane[h * pool.W + w];
      sum += value;
      greatest = fmaxf(greatest, value);
    }
  }
  y[i] = pool.mode == Mode::max ? greatest : sum / window.cells();
}

__global__ void backward_kernel(Pooling pool, const float* x, const float* dy, float* dx) {
  const auto [mode, planes, H, W, P, Q, size, pad, stride] = pool;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= planes * H * W) return;
  const int plane = i / (H * W), h = i / W % H, w = i % W;

  float sum = 0;
  for (int p = min((h + pad) / stride, P - 1); p >= 0 && p * stride - pad + size > h; --p) {
    for (int q = min((w + pad) / stride, Q - 1); q >= 0 && q * stride - pad + size > w; --q) {
      const Window window(pool, p, q);
      const float gradient = dy[(plane * P + p) * Q + q];
      if (mode == Mode::mean) {
        sum += gradient / window.cells();
      } else if (winner(window, W, x + plane * H * W) == h * W + w) {
        sum += gradient;
      }
    }
  }
  dx[i] = sum;
}

void pool_forward(Pooling pool, const float* x, float* y) {
  forward_kernel<<<divide_up(pool.planes * pool.P * pool.Q, 256), 256>>>(pool, x, y);
}

void pool_backward(Pooling pool, const float* x, const float* dy, float* dx) {
  backward_kernel<<<divide_up(pool.planes * pool.H * pool.W, 256), 256>>>(pool, x, dy, dx);
}
