/// @file
/// Built for both devices with the same expectations, so a run on a GPU shows that the emulator behaves like one.
#include <climits>
#include <vector>

#include <doctest/doctest.h>

#include "simt/async_copy.cuh"
#include "simt/device.hpp"
#include "simt/kernel.cuh"
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"

namespace {

using Ints = std::vector<int>;
using simt::all_lanes;

/// Runs `kernel(values, extra...)` and returns the values as it leaves them.
template <class T, class... Extra>
std::vector<T> after(void (*kernel)(T*, Extra...), dim3 grid, dim3 block, std::vector<T> values,
                     std::size_t shared_bytes = 0, Extra... extra) {
  static const auto device = simt::open_device();
  const std::size_t bytes = values.size() * sizeof(T);
  const simt::Allocation memory = allocate(*device, bytes);
  device->copy(nullptr, memory.get(), values.data(), {bytes});
  simt::launch(kernel, grid, block, shared_bytes, nullptr, reinterpret_cast<T*>(memory.get()), extra...);
  device->copy(nullptr, values.data(), memory.get(), {bytes});
  device->synchronize(nullptr);
  return values;
}

template <class Formula>
Ints tabulate(int count, Formula formula) {
  Ints values(count);
  for (int i = 0; i < count; ++i) values[i] = formula(i);
  return values;
}

__global__ void number_threads(int* out) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  __syncthreads();
  const int again = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  out[block * 30 + thread] += block * 30 + again;
}

__global__ void rotate_three_times(int* out) {
  __shared__ int ring[100];
  int value = blockIdx.x * 100 + threadIdx.x;
  for (int turn = 0; turn < 3; ++turn) {
    ring[threadIdx.x] = value;
    __syncthreads();
    value = ring[(threadIdx.x + 1) % 100];
    __syncthreads();
  }
  out[blockIdx.x * 100 + threadIdx.x] = value;
}

__global__ void reverse_far_into_dynamic_shared(int* out) {
  int* far = simt::dynamic_shared<int>() + 15000;
  far[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = far[1023 - threadIdx.x];
}

__global__ void vote_in_block(int* out) {
  const int t = threadIdx.x;
  const int answers[] = {__syncthreads_count(t % 3 == 0), __syncthreads_and(t < 70) != 0,
                         __syncthreads_and(t < 69) != 0, __syncthreads_or(t == 69) != 0,
                         __syncthreads_or(t == 70) != 0};
  if (t < 5) out[t] = answers[t];
}

__global__ void shuffle(int* out, int kind, int amount, int width) {
  const int t = threadIdx.x;
  if (kind == 0) out[t] = __shfl_sync(all_lanes, t, amount, width);
  if (kind == 1) out[t] = __shfl_up_sync(all_lanes, t, amount, width);
  if (kind == 2) out[t] = __shfl_down_sync(all_lanes, t, amount, width);
  if (kind == 3) out[t] = __shfl_xor_sync(all_lanes, t, amount, width);
}

__global__ void sum_warp(double* values) {
  double sum = values[threadIdx.x];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(all_lanes, sum, distance);
  values[threadIdx.x] = sum;
}

__global__ void halves_meet_apart(int* out) {
  const int lane = threadIdx.x;
  out[lane] =
      lane < 16 ? __shfl_sync(0x0000FFFF, lane, 3) : static_cast<int>(__ballot_sync(0xFFFF0000, lane % 2) >> 16);
  __syncwarp();
  const int neighbour = out[lane ^ 16];
  __syncwarp();
  out[lane] = neighbour;
}

__global__ void vote_in_short_warp(int* out) {
  const int lane = threadIdx.x;
  const unsigned mask = 0xFF;
  const int answers[] = {static_cast<int>(__ballot_sync(mask, lane % 2)), __all_sync(mask, lane < 8),
                         __all_sync(mask, lane < 7), __any_sync(mask, lane == 7), __any_sync(mask, lane == 8)};
  if (lane < 5) out[lane] = answers[lane];
}

__global__ void use_atomics(int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&out[0], i);
  atomicSub(&out[1], 2);
  atomicMin(&out[2], -i);
  atomicMax(&out[3], i);
  atomicOr(&out[4], 1 << i % 4);
  atomicAnd(&out[5], ~(1 << i % 4));
  atomicXor(&out[6], i + 1);
  if (atomicCAS(&out[7], 0, 5) == 0) atomicAdd(&out[8], 1);
  if (atomicExch(&out[9], 7) == 0) atomicAdd(&out[8], 1);
  atomicInc(reinterpret_cast<unsigned*>(&out[10]), 6);
  atomicDec(reinterpret_cast<unsigned*>(&out[11]), 6);
}

__global__ void use_bit_intrinsics(unsigned* out) {
  const unsigned answers[] = {__byte_perm(0x33221100, 0x77665544, 0x7053), static_cast<unsigned>(__popcll(0xF00000001)),
                              static_cast<unsigned>(__umul64hi(3ULL << 62, 8)),
                              __half_as_ushort(__float2half_rn(__saturatef(5)))};
  __stcs(&out[threadIdx.x], __ldcg(&out[threadIdx.x]) + answers[threadIdx.x]);
}

__global__ void reduce_warp([[maybe_unused]] int* out) {
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
  const int lane = threadIdx.x;
  const int answers[] = {__reduce_add_sync(all_lanes, lane), __reduce_min_sync(all_lanes, 5 - lane),
                         __reduce_max_sync(all_lanes, 5 - lane)};
  if (lane < 3) out[lane] = answers[lane];
#endif
}

__global__ void round_to_16_bits(float* values) {
  float& value = values[threadIdx.x];
  value = threadIdx.x < 5 ? __half2float(__float2half(value)) : __bfloat162float(__float2bfloat16(value));
}

/// Adds up three rows of 128, of which the last counts only its first half, with one copy always in flight.
__global__ void sum_rows_through_a_pipeline(int* rows) {
  __shared__ __align__(16) int stages[2][128];
  const int first = 4 * threadIdx.x, mirrored = 127 - threadIdx.x;
  int sum = 0;
  for (int row = 0; row <= 3; ++row) {
    if (row < 3) simt::copy_async_16(&stages[row % 2][first], &rows[128 * row + first], row < 2 || first < 64);
    simt::commit_copies();
    simt::wait_for_copies<1>();
    __syncthreads();
    if (row > 0) sum += stages[(row - 1) % 2][threadIdx.x] + stages[(row - 1) % 2][mirrored];
    __syncthreads();
  }
  rows[threadIdx.x] = sum;
}

__global__ void divide(int* values, tierdnn::tier2::FastDivmod divisor) {
  values[threadIdx.x] = divisor.divide(values[threadIdx.x]).quotient;
}

}  // namespace

TEST_CASE("every thread of a three-dimensional grid runs once, and keeps its index across a barrier") {
  CHECK(after(number_threads, dim3(2, 3, 2), dim3(5, 3, 2), Ints(360)) == tabulate(360, [](int i) { return i; }));
}

TEST_CASE("barriers order static shared memory") {
  CHECK(after(rotate_three_times, 2, 100, Ints(200)) ==
        tabulate(200, [](int i) { return i / 100 * 100 + (i + 3) % 100; }));
}

TEST_CASE("dynamic shared memory may pass 48 KiB") {
  CHECK(after(reverse_far_into_dynamic_shared, 1, 1024, Ints(1024), 65536) ==
        tabulate(1024, [](int i) { return 1023 - i; }));
}

#ifdef __CUDACC__
TEST_CASE("a launch does not take away the shared memory that another thread has asked for") {
  for (const int bytes : {90000, 65536}) after(reverse_far_into_dynamic_shared, 1, 1024, Ints(1024), bytes);
  cudaFuncAttributes kernel{};
  REQUIRE(cudaFuncGetAttributes(&kernel, reverse_far_into_dynamic_shared) == cudaSuccess);
  CHECK(kernel.maxDynamicSharedSizeBytes == 90000);
}
#endif

TEST_CASE("asynchronous copies arrive group by group, as zeros where they are not valid") {
  Ints sums = after(sum_rows_through_a_pipeline, 1, 32, tabulate(384, [](int i) { return i; }));
  sums.resize(32);
  CHECK(sums == tabulate(32, [](int t) { return 127 + (127 + 256) + (256 + t); }));
}

TEST_CASE("votes") {
  CHECK(after(vote_in_block, 1, 70, Ints(5)) == Ints{24, 1, 0, 1, 0});
  CHECK(after(vote_in_short_warp, 1, 8, Ints(5)) == Ints{0xAA, 1, 0, 1, 0});
}

TEST_CASE("shuffles keep within their warp and their width") {
  const auto run = [](int kind, int amount, int width) {
    return after(shuffle, 1, 64, Ints(64), 0, kind, amount, width);
  };
  CHECK(run(0, 11, 8) == tabulate(64, [](int t) { return t / 8 * 8 + 3; }));
  CHECK(run(1, 3, 16) == tabulate(64, [](int t) { return t % 16 < 3 ? t : t - 3; }));
  CHECK(run(2, 5, 32) == tabulate(64, [](int t) { return t % 32 < 27 ? t + 5 : t; }));
  CHECK(run(3, 5, 32) == tabulate(64, [](int t) { return t ^ 5; }));
  CHECK(run(3, 8, 8) == tabulate(64, [](int t) { return t & ~8; }));
  CHECK(after(sum_warp, 1, 32, std::vector<double>(32, 0.1)) == std::vector<double>(32, 3.2));
}

TEST_CASE("two parts of a warp may meet separately") {
  CHECK(after(halves_meet_apart, 1, 32, Ints(32)) == tabulate(32, [](int lane) { return lane < 16 ? 0xAAAA : 3; }));
}

TEST_CASE("atomics") {
  CHECK(after(use_atomics, 2, 50, Ints{0, 0, 0, 0, 0, 255, 0, 0, 0, 0, 0, 0}) ==
        Ints{4950, -200, -99, 99, 15, 240, 100, 5, 2, 7, 2, 5});
}

TEST_CASE("bit intrinsics and warp reductions") {
  using Words = std::vector<unsigned>;
  CHECK(after(use_bit_intrinsics, 1, 4, Words(4)) == Words{0x77005533, 5, 6, 0x3C00});
  if (simt::has_mma(simt::open_device()->properties())) CHECK(after(reduce_warp, 1, 32, Ints(3)) == Ints{496, -26, 5});
}

TEST_CASE("16-bit conversions round to nearest, ties to even") {
  using Floats = std::vector<float>;
  CHECK(after(round_to_16_bits, 1, 8, Floats{2049, 2051, 65519, 65520, 0x1.8p-24F, 257, 259, 0x1.8p-133F}) ==
        Floats{2048, 2052, 65504, INFINITY, 0x1p-23F, 256, 260, 0x1p-132F});
}

TEST_CASE("a prepared divisor is exact up to the largest int") {
  for (const int d : {1, 2, 3, 7, 49, 641, 65537, (1 << 30) + 1, INT_MAX}) {
    const Ints numbers{0, 1, d - 1, d, INT_MAX / d * d - 1, INT_MAX / d * d, INT_MAX};
    CHECK(after(divide, 1, 7, numbers, 0, tierdnn::tier2::FastDivmod(d)) ==
          tabulate(7, [&](int i) { return numbers[i] / d; }));
  }
}
