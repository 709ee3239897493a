// Threads follow memory, whatever the layout. Only the way to the channel differs.
#include "exercises/labs/04_bias/interface.cuh"

__global__ void add_bias_kernel(int elements, int run_length, int C, const float* bias, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < elements) y[i] += bias[i / run_length % C];
}

void add_bias(Layout layout, Sizes sizes, const float* bias, float* y) {
  const auto [N, C, H, W] = sizes;
  const int elements = N * C * H * W;
  const int run_length = layout == Layout::nchw ? H * W : 1;  // Of elements that share a channel.
  add_bias_kernel<<<divide_up(elements, 256), 256>>>(elements, run_length, C, bias, y);
}
