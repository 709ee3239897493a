// Each thread draws one byte of the mask. Shuffles then deal its bits out, so that x is read in order.
#include "exercises/labs/16_dropout/interface.cuh"

constexpr int threads = 256;

__device__ unsigned draw_byte(const Dropout& dropout, int byte) {
  const auto threshold = static_cast<unsigned>(dropout.rate * 65536);
  unsigned words[4], kept = 0;
  philox(dropout.seed, byte, words);
  for (int bit = 0; bit < 8; ++bit) {
    if ((words[bit / 2] >> bit % 2 * 16 & 0xFFFF) >= threshold) kept |= 1U << bit;
  }
  return kept;
}

__global__ void forward_kernel(Dropout dropout, const float* x, float* y, unsigned char* mask) {
  const int byte = blockIdx.x * threads + threadIdx.x, lane = threadIdx.x % 32;
  const unsigned mine = draw_byte(dropout, byte);
  if (8 * byte < dropout.n) mask[byte] = mine;

  const float scale = 1 / (1 - dropout.rate);
  for (int round = 0; round < 8; ++round) {
    const int i = 8 * (byte - lane) + 32 * round + lane;
    const bool kept = __shfl_sync(all_lanes, mine, 4 * round + lane / 8) >> lane % 8 & 1;
    if (i >= dropout.n) continue;
    const float value = x[i];
    y[i] = kept ? scale * value : 0;
  }
}

__global__ void backward_kernel(Dropout dropout, const float* dy, const unsigned char* mask, float* dx) {
  const int i = blockIdx.x * threads + threadIdx.x;
  if (i >= dropout.n) return;
  const float value = dy[i];
  dx[i] = mask[i / 8] >> i % 8 & 1 ? value / (1 - dropout.rate) : 0;
}

void dropout_forward(Dropout dropout, const float* x, float* y, unsigned char* mask) {
  forward_kernel<<<divide_up(dropout.n, 8 * threads), threads>>>(dropout, x, y, mask);
}

void dropout_backward(Dropout dropout, const float* dy, const unsigned char* mask, float* dx) {
  backward_kernel<<<divide_up(dropout.n, threads), threads>>>(dropout, dy, mask, dx);
}
