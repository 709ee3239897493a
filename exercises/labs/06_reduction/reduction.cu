// Lab 6: tree reduction and shuffles. The handout is docs/labs/06-reduction.md.
#include "exercises/labs/06_reduction/interface.cuh"

constexpr int threads = 256;

// Each block should leave one number, in results[blockIdx.x].
__global__ void sum_kernel(int n, const float* x, float* results) {
  // TODO: a sum for each thread, then for each warp, then for the block.
}

void reduce_sum(int n, const float* x, float* partials, float* result) {
  const int blocks = min(divide_up(n, threads), max_partials);
  sum_kernel<<<blocks, threads>>>(n, x, partials);
  // TODO: reduce the partials.
}

void reduce_max(int n, const float* x, float* partials, float* result) {
  // TODO: the same with a maximum. A template saves writing it twice.
}
