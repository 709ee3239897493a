// Lab 4: coalescing. The handout is docs/labs/04-bias.md.
#include "exercises/labs/04_bias/interface.cuh"

// This is right, but slow. TODO: check it, see why, and mend it.
__global__ void add_bias_kernel(Layout layout, Sizes sizes, const float* bias, float* y) {
  const auto [N, C, H, W] = sizes;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= N * C * H * W) return;
  const int h = i % H, w = i / H % W, c = i / (H * W) % C, n = i / (H * W * C);
  y[layout == Layout::nchw ? ((n * C + c) * H + h) * W + w : ((n * H + h) * W + w) * C + c] += bias[c];
}

void add_bias(Layout layout, Sizes sizes, const float* bias, float* y) {
  const int elements = sizes.N * sizes.C * sizes.H * sizes.W;
  add_bias_kernel<<<divide_up(elements, 256), 256>>>(layout, sizes, bias, y);
}
