/// @file
/// Correct kernels in many styles, which must give their answers and raise nothing.
#include <cstring>

#include "tests/checked/watching.cuh"

using namespace simt;
using namespace simt::checked::tests;

namespace {

constexpr float sum_to(int n) { return static_cast<float>(n) * (n + 1) / 2; }

__device__ float warp_sum(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(all_lanes, value, distance);
  return value;
}

__global__ void tree_with_a_warp_tail(const float* x, float* y) {
  float* sums = dynamic_shared<float>();
  const unsigned t = threadIdx.x;
  sums[t] = x[global_thread_index()];
  for (unsigned half = blockDim.x / 2; half >= 32; half /= 2) {
    __syncthreads();
    if (t < half) sums[t] += sums[t + half];
  }
  if (t >= 32) return;
  for (unsigned half = 16; half > 0; half /= 2) {
    __syncwarp();
    if (t < half) sums[t] += sums[t + half];
  }
  if (t == 0) atomicAdd(y, sums[0]);
}

__device__ unsigned finished_blocks;

/// Each warp leaves a partial sum, and the last block to finish adds them up.
template <bool EveryThreadFences>
__global__ void last_block_finishes(const float* x, float* y) {
  __shared__ bool is_last;
  float* parts = y + 1;
  const float4 four = __ldg(reinterpret_cast<const float4*>(x) + global_thread_index());
  const float part = warp_sum(four.x + four.y + four.z + four.w);
  if (threadIdx.x % 32 == 0) parts[global_thread_index() / 32] = part;
  if (EveryThreadFences) __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    if (!EveryThreadFences) __threadfence();
    is_last = atomicInc(&finished_blocks, gridDim.x - 1) == gridDim.x - 1;
  }
  __syncthreads();
  if (!is_last || threadIdx.x >= 32) return;
  const float total = warp_sum(threadIdx.x < global_thread_count() / 32 ? __ldcg(&parts[threadIdx.x]) : 0);
  if (threadIdx.x == 0) y[0] = parts[1] = total;
}

__global__ void maximum_by_compare_and_swap(const float* x, float* y) {
  int* word = reinterpret_cast<int*>(y);
  const float mine = x[global_thread_index()];
  for (int seen = *word, expected = -1; seen != expected && __int_as_float(seen) < mine;) {
    expected = seen;
    seen = atomicCAS(word, expected, __float_as_int(mine));
  }
}

__global__ void all_raise_one_flag(const float* x, float* y) {
  __shared__ float flag;
  if (x[threadIdx.x] > 3) flag = 7;
  __syncthreads();
  y[0] = flag;
}

/// Groups of eight lanes work alone: one with its own mask, one that returns, and two that name the whole warp.
__global__ void parts_of_a_warp(const float* x, float* y) {
  __shared__ float tile[8];
  const int t = threadIdx.x;
  if (t < 8) {
    tile[t] = x[t];
    __syncwarp(0xFF);
    y[t] = tile[7 - t] + __shfl_down_sync(0xFF, 0.0F, 4);
  }
  if (t >= 16) y[t] = __shfl_xor_sync(all_lanes, x[t], 7, 8);
}

struct Moments {
  double sum;
  int count;
};

__device__ Moments moments_of(float value) { return {value, 1}; }
__device__ __half halved(float value) { return value / 2; }

/// Whole structs, their fields, and neighbouring bytes.
__global__ void structs_and_narrow_types(const float* x, float* y) {
  __shared__ Moments whole[32], by_field[32], copied[32];
  __shared__ __half halves[32], through_reference[32];
  __shared__ unsigned char bytes[32];
  const int t = threadIdx.x, other = 31 - t;
  whole[t] = moments_of(x[t]);
  by_field[t].sum = x[t];
  by_field[t].count = 1;
  std::memcpy(&copied[t], &whole[t], sizeof(Moments));
  halves[t] = halved(x[t]);
  __half& place = through_reference[t];
  place = halved(x[t]);
  bytes[t] = 1;
  __syncthreads();
  const Moments a = whole[other], b = by_field[other], c = copied[other];
  y[t] = static_cast<float>(a.sum + b.sum + c.sum) + halves[other] + through_reference[other] + bytes[other];
}

/// Sums x's 16 x 8 tiles along their rows, by multiplying with ones, while the next tile is on its way.
__global__ void pipelined_tensor_cores(const float* x, float* y) {
  __shared__ __align__(16) float stages[2][16][8];
  const int lane = threadIdx.x;
  const auto fetch = [&](int step) {
    copy_async_16(&stages[step % 2][lane / 2][lane % 2 * 4], x + 128 * step + 4 * lane, step < 3);
    commit_copies();
  };
  float sums[4] = {};
  fetch(0);
  for (int step = 0; step < 3; ++step) {
    wait_for_copies<0>();
    __syncthreads();
    fetch(step + 1);
    unsigned a[4];
    load_matrices(a, &stages[step % 2][lane % 16][lane / 16 * 4]);
    mma<float>(sums, a, __float_as_uint(1), __float_as_uint(1));
  }
  *reinterpret_cast<float4*>(y + 4 * lane) = {sums[0], sums[1], sums[2], sums[3]};
}

__constant__ float weights[2] = {2, 3};

__global__ void constants_and_local_arrays(const float* x, float* y) {
  static constexpr int order[] = {1, 0};
  float window[2];
  std::copy_n(x + threadIdx.x, 2, window);
  for (const int i : order) y[threadIdx.x] += weights[i] * window[i];
}

}  // namespace

TEST_CASE("reductions") {
  CHECK(run(tree_with_a_warp_tail, {3, 128, 512})[0] == sum_to(384));
  CHECK(run(last_block_finishes<true>, {4, 64})[0] == sum_to(1024));
  CHECK(run(last_block_finishes<false>, {4, 64})[0] == sum_to(1024));
  CHECK(run(maximum_by_compare_and_swap, {3, 64})[0] == 192);
}

TEST_CASE("threads may all store the same value") { CHECK(run(all_raise_one_flag, {2, 64})[0] == 7); }

TEST_CASE("parts of a warp may go their own ways") {
  const std::vector<float> y = run(parts_of_a_warp, {});
  CHECK((y[0] == 8 && y[16] == 24));
}

TEST_CASE("structs, narrow types and constants") {
  CHECK(run(structs_and_narrow_types, {})[0] == 4 * 32 + 1);
  CHECK(run(constants_and_local_arrays, {})[0] == 8);
}

TEST_CASE("a pipeline of asynchronous copies into tensor cores") {
  CHECK(run(pipelined_tensor_cores, {})[0] == 3 * sum_to(8) + 8 * (128 + 256));
}
