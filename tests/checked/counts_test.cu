/// @file
/// The profile's counts, against what can be worked out by hand or by plain enumeration.
#include <set>

#include "tests/checked/watching.cuh"

using namespace simt;
using namespace simt::checked;
using namespace simt::checked::tests;
using enum Operation;

namespace {

Profile profile_of(Kernel kernel, Shape shape, bool sampled = false) {
  Profile profile{.sampled = sampled};
  run(kernel, shape, &profile);
  return profile;
}

/// Requests, transactions and the ideal.
using Triple = std::array<double, 3>;

Triple counts_of(const Profile& profile, Operation operation) {
  const Counts counts = profile.total(operation);
  return {counts.requests, counts.transactions, counts.ideal};
}

template <class T, int Stride, int Shift = 0>
__global__ void load(const float* x, float*) {
  [[maybe_unused]] const T value = reinterpret_cast<const T*>(x)[Stride * threadIdx.x + Shift];
}

template <int Pitch>
__global__ void transpose(const float* x, float* y) {
  __shared__ float tile[32][Pitch];
  tile[threadIdx.y][threadIdx.x] = x[32 * threadIdx.y + threadIdx.x];
  __syncthreads();
  y[32 * threadIdx.y + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
}

template <int Stride, int Sharers>
__global__ void read_shared_vectors(const float*, float*) {
  __shared__ float4 tile[32 * Stride];
  tile[Stride * threadIdx.x] = make_float4(1, 2, 3, 4);
  __syncthreads();
  [[maybe_unused]] const float4 value = tile[threadIdx.x / Sharers * Stride];
}

constexpr int side = 12;

__device__ bool on_image(int h, int w) { return h >= 0 && h < side && w >= 0 && w < side; }

/// Lanes skip different taps, so a lane's k-th load is not its warp's k-th request.
__global__ void padded_window(const float* x, float* y) {
  const int p = threadIdx.x / side, q = threadIdx.x % side;
  float sum = 0;
  for (int r = -1; r <= 1; ++r) {
    for (int s = -1; s <= 1; ++s) {
      if (!on_image(p + r, q + s)) continue;
      sum += x[(p + r) * side + q + s];
    }
  }
  y[threadIdx.x] = sum;
}

__device__ float first_few(const float* x, unsigned count) {
  float sum = 0;
  for (unsigned i = 0; i < count; ++i) sum += x[i];
  return sum;
}

__global__ void diverge_inside_calls(const float* x, float* y) {
  const float sum = first_few(x, threadIdx.x % 4) + first_few(x, 1);
  if (threadIdx.x % 2 == 0) atomicAdd(y, __shfl_xor_sync(0x55555555, sum, 2));
}

__global__ void copy_and_multiply(const float* x, float*) {
  __shared__ __align__(16) float tile[32][8];
  copy_async_16(tile[threadIdx.x], x + 4 * threadIdx.x, threadIdx.x < 16);
  commit_copies();
  wait_for_copies<0>();
  __syncwarp();
  unsigned a[4];
  float sums[4] = {};
  load_matrices(a, tile[threadIdx.x]);
  mma<float>(sums, a, 0, 0);
}

template <int Steps, bool WithBarriers>
__global__ void reread(const float* x, float*) {
  for (int i = 0; i < Steps; ++i) {
    [[maybe_unused]] const float value = x[2 * threadIdx.x];
    if (WithBarriers) __syncthreads();
  }
}

}  // namespace

TEST_CASE("sectors") {
  CHECK(counts_of(profile_of(load<float, 1>, {}), global_load) == Triple{1, 4, 4});
  CHECK(counts_of(profile_of(load<float, 1, 1>, {}), global_load) == Triple{1, 5, 4});
  CHECK(counts_of(profile_of(load<float, 0>, {}), global_load) == Triple{1, 1, 1});
  CHECK(counts_of(profile_of(load<float, 64>, {}), global_load) == Triple{1, 32, 4});
  CHECK(counts_of(profile_of(load<__half, 1>, {}), global_load) == Triple{1, 2, 2});
  CHECK(counts_of(profile_of(load<float4, 1>, {3, 40}), global_load) == Triple{6, 60, 60});
}

TEST_CASE("bank conflicts") {
  const Profile plain = profile_of(transpose<32>, {1, dim3(32, 32)});
  CHECK(counts_of(plain, shared_store) == Triple{32, 32, 32});
  CHECK(counts_of(plain, shared_load) == Triple{32, 1024, 32});
  CHECK(plain.total(barrier).requests == 1);
  CHECK(counts_of(profile_of(transpose<33>, {1, dim3(32, 32)}), shared_load) == Triple{32, 32, 32});

  CHECK(counts_of(profile_of(read_shared_vectors<1, 1>, {}), shared_store) == Triple{1, 4, 4});
  CHECK(counts_of(profile_of(read_shared_vectors<2, 1>, {}), shared_load) == Triple{1, 8, 4});
  CHECK(counts_of(profile_of(read_shared_vectors<1, 2>, {}), shared_load) == Triple{1, 2, 2});
}

TEST_CASE("lanes that skip an iteration rejoin their warp") {
  double requests = 0, sectors = 0;
  for (int warp = 0; warp * 32 < side * side; ++warp) {
    for (int tap = 0; tap < 9; ++tap) {
      std::set<int> touched;
      for (int t = 32 * warp; t < std::min(32 * warp + 32, side * side); ++t) {
        const int h = t / side + tap / 3 - 1, w = t % side + tap % 3 - 1;
        if (on_image(h, w)) touched.insert((h * side + w) / 8);
      }
      requests += touched.empty() ? 0 : 1;
      sectors += static_cast<double>(touched.size());
    }
  }
  const Counts loads = profile_of(padded_window, {1, side * side}).total(global_load);
  CHECK(loads.requests == requests);
  CHECK(loads.transactions == sectors);
}

TEST_CASE("divergence, atomics and shuffles") {
  const Profile profile = profile_of(diverge_inside_calls, {});
  CHECK(profile.total(global_load).requests == 3 + 1);
  CHECK(profile.total(global_load).lanes == 24 + 16 + 8 + 32);
  CHECK(profile.total(global_atomic).lanes == 16);
  CHECK(profile.total(warp_exchange).requests == 1);
  CHECK(profile.total(code).lanes < 32 * profile.total(code).requests);
  const Counts uniform = profile_of(transpose<33>, {1, dim3(32, 32)}).total(code);
  CHECK(uniform.lanes == 32 * uniform.requests);
}

TEST_CASE("asynchronous copies and matrix instructions") {
  const Profile profile = profile_of(copy_and_multiply, {});
  CHECK(counts_of(profile, global_load) == Triple{1, 8, 8});
  CHECK(counts_of(profile, shared_store) == Triple{1, 8, 4});
  CHECK(counts_of(profile, shared_load) == Triple{1, 8, 4});
  CHECK(profile.total(matrix_multiply).requests == 1);
}

TEST_CASE("a sample stands for the whole grid") {
  const Profile profile = profile_of(reread<100, false>, {1'000'000, 64}, true);
  CHECK(profile.kernels.at(0).name == "reread");
  CHECK(profile.kernels[0].counted_threads < 64'000);
  CHECK(!profile.kernels[0].cut_short);
  CHECK(profile.total(global_load).requests == doctest::Approx(2e8));
}

TEST_CASE("a block that is too long to sample keeps its ratios, and says that its totals are short") {
  for (const Kernel kernel : {reread<1 << 30, false>, reread<1 << 30, true>}) {
    const Profile profile = profile_of(kernel, {4, 64}, true);
    CHECK(profile.kernels.at(0).cut_short);
    CHECK(profile.total(global_load).transactions / profile.total(global_load).requests ==
          doctest::Approx(8).epsilon(1e-3));
  }
}
