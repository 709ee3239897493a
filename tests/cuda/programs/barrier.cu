// cuda::barrier, with the asynchronous copies that it waits for, in two buffers that take turns.
#include <numeric>

#include <cooperative_groups.h>
#include <cuda/barrier>

#include "../on_device.h"

constexpr int threads = 64, tiles = 5;

/// Each thread adds up the elements that its mirror image has asked for.
__global__ void sum_tiles(const int* x, int* sums) {
  __shared__ int tile[2][threads];
  __shared__ cuda::barrier<cuda::thread_scope_block> landed;
  const auto block = cooperative_groups::this_thread_block();
  const int t = threadIdx.x;
  if (t == 0) init(&landed, threads);
  block.sync();

  cuda::memcpy_async(block, tile[0], x, sizeof(tile[0]), landed);
  int sum = 0;
  for (int i = 0; i < tiles; ++i) {
    landed.arrive_and_wait();
    if (i + 1 < tiles)
      cuda::memcpy_async(&tile[(i + 1) % 2][t], &x[(i + 1) * threads + t], cuda::aligned_size_t<4>(4), landed);
    sum += tile[i % 2][threads - 1 - t];
  }
  sums[blockIdx.x * threads + t] = sum;
}

int main() {
  std::vector<int> values(tiles * threads);
  std::iota(values.begin(), values.end(), 0);
  std::vector<double> expected;
  for (int i = 0; i < 2 * threads; ++i) expected.push_back(tiles * (threads - 1 - i % threads) + 10 * threads);
  const OnDevice<int> x(values), sums(std::vector<int>(2 * threads));
  sum_tiles<<<2, threads>>>(x, sums);
  REQUIRE(sums.holds(expected));
  return failures;
}
