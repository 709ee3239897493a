/// @file
/// A planted example of every fault. The lines that a report must name end in a comment: `here`, and `there` for the
/// other side.
#include <cstring>

#include "tests/checked/watching.cuh"

using namespace simt;
using namespace simt::checked;
using namespace simt::checked::tests;

void uninstrumented(const float* x, float* y);

namespace {

void check_fault(Kernel kernel, Shape shape, Mistake mistake, std::initializer_list<std::string> phrases,
                 const char* other_mark = nullptr) {
  try {
    run(kernel, shape, nullptr, 1'000'000);
    FAIL_CHECK("nothing was reported, but expected: ", *phrases.begin());
  } catch (const Fault& fault) {
    const std::string report = fault.what();
    INFO(report);
    CHECK(fault.mistake == mistake);
    for (const std::string& phrase : phrases) CHECK_MESSAGE(report.find(phrase) != std::string::npos, phrase);
    CHECK(text_of(fault.line).ends_with("// here"));
    CHECK(report.find(':' + std::to_string(fault.line.number)) != std::string::npos);
    if (other_mark) CHECK(text_of(fault.other_line).ends_with(other_mark));
  }
}

__global__ void no_guard(const float*, float* y) {
  y[global_thread_index()] = 1;  // here
}

__global__ void read_before_start(const float* x, float* y) {
  const int t = threadIdx.x;
  y[t] = x[t - 1];  // here
}

__global__ void overrun_inside_a_helper(const float* x, float* y) {
  const float larger = std::max(x[0], x[elements]);  // here
  y[threadIdx.x] = larger;
}

__global__ void overrun_by_memcpy(const float* x, float* y) {
  std::memcpy(y + elements - 2, x, 12 + 4 * threadIdx.x);  // here
}

__global__ void follow_null(const float*, float* y) {
  const float* missing = nullptr;
  y[0] = missing[threadIdx.x];  // here
}

__global__ void change_input(const float* x, float*) {
  const_cast<float*>(x)[threadIdx.x] = 0;  // here
}

template <int Shift>
__global__ void miss_shared(const float* x, float*) {
  [[maybe_unused]] __shared__ float before[32], tile[32], after[32];
  float* shifted = &tile[0] + Shift;
  before[threadIdx.x] = after[threadIdx.x] = 0;
  shifted[threadIdx.x] = x[threadIdx.x];  // here
}

__global__ void overrun_a_row(const float*, float* y) {
  __shared__ float tile[4][16];
  tile[0][threadIdx.x] = 1;  // here
  y[threadIdx.x] = tile[0][threadIdx.x];
}

__global__ void fill_dynamic_shared(const float*, float*) {
  dynamic_shared<float>()[threadIdx.x] = 1;  // here
}

__global__ void misaligned_load(const float* x, float* y) {
  const float4 four = *reinterpret_cast<const float4*>(x + 4 * threadIdx.x + 1);  // here
  y[threadIdx.x] = four.x;
}

__global__ void misaligned_store(const float*, float* y) {
  __shared__ float tile[32][3];
  *reinterpret_cast<float2*>(tile[threadIdx.x]) = make_float2(y[0], y[1]);  // here
}

__global__ void misaligned_copy(const float* x, float*) {
  __shared__ __align__(16) float tile[128];
  copy_async_16(&tile[4 * threadIdx.x], x + 2);  // here
}

// [race]
__global__ void no_first_barrier(const float* x, float* y) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x];       // here
  y[threadIdx.x] = tile[63 - threadIdx.x];  // there
}
// [race]

__global__ void no_second_barrier(const float* x, float* y) {
  __shared__ float tile[64];
  for (int step = 0; step < 2; ++step) {
    tile[threadIdx.x] = x[64 * step + threadIdx.x];  // there
    __syncthreads();
    y[threadIdx.x] += tile[63 - threadIdx.x];  // here
  }
}

/// A shuffle brings the lanes together, but does not order their writes.
__global__ void assume_lockstep(const float* x, float* y) {
  __shared__ float tile[32];
  tile[threadIdx.x] = x[threadIdx.x];  // there
  const float first = __shfl_sync(all_lanes, x[threadIdx.x], 0);
  y[threadIdx.x] = first + tile[threadIdx.x ^ 1];  // here
}

__global__ void sync_only_the_warp(const float* x, float* y) {
  __shared__ __half tile[64];
  tile[threadIdx.x] = __float2half(x[threadIdx.x]);  // there
  __syncwarp();
  y[threadIdx.x] = __half2float(tile[threadIdx.x ^ 32]);  // here
}

__global__ void read_atomic_sum_early(const float* x, float* y) {
  __shared__ float sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, x[threadIdx.x]);  // here
  y[threadIdx.x] = sum;             // there
}

__global__ void blocks_add_without_atomics(const float* x, float* y) {
  if (threadIdx.x == 0) y[0] += x[blockIdx.x];  // here
}

__global__ void blocks_overwrite(const float* x, float* y) {
  y[threadIdx.x] = x[blockIdx.x];  // here
}

__global__ void last_block_without_fence(const float* x, float* y) {
  y[1 + blockIdx.x] = x[blockIdx.x];                 // there
  if (atomicAdd(&y[0], 1) == 1) y[3] = y[1] + y[2];  // here
}

__global__ void read_unwritten(const float* x, float* y) {
  __shared__ float tile[32];
  if (threadIdx.x < 31 || blockIdx.x == 0) tile[threadIdx.x] = x[threadIdx.x];
  __syncthreads();
  y[global_thread_index()] = tile[31 - threadIdx.x];  // here
}

__global__ void barrier_in_each_branch(const float*, float* y) {
  if (threadIdx.x < 16) {
    __syncthreads();  // there
    y[threadIdx.x] = 1;
  } else {
    __syncthreads();  // here
  }
}

template <int Leaver>
__global__ void return_early(const float*, float*) {
  if (threadIdx.x == Leaver) return;
  __syncthreads();  // here
}

__global__ void shuffle_after_return(const float* x, float* y) {
  if (threadIdx.x >= 20) return;
  y[threadIdx.x] = __shfl_down_sync(all_lanes, x[threadIdx.x], 16);  // here
}

__global__ void shuffle_outside_own_mask(const float* x, float* y) {
  y[threadIdx.x] = __shfl_sync(0xFFFF, x[threadIdx.x], 0);  // here
}

__global__ void shuffle_under_a_branch(const float* x, float* y) {
  if (threadIdx.x < 16) y[threadIdx.x] = __shfl_sync(all_lanes, x[threadIdx.x], 0);  // here
  __syncthreads();                                                                   // there
}

__global__ void multiply_with_half_a_warp(const float*, float*) {
  const unsigned a[4] = {};
  float sums[4] = {};
  if (threadIdx.x < 16) mma<Half>(sums, a, 0, 0);  // here
}

template <int InFlight>
__global__ void wait_for_too_little(const float* x, float* y) {
  __shared__ __align__(16) float tile[128];
  copy_async_16(&tile[4 * threadIdx.x], x + 4 * threadIdx.x);  // there
  commit_copies();
  wait_for_copies<InFlight>();
  if (InFlight > 0) __syncthreads();
  y[threadIdx.x] = tile[threadIdx.x];  // here
}

__global__ void too_much_static_shared(const float*, float*) {
  [[maybe_unused]] __shared__ float a[8192], b[8192];
  a[threadIdx.x] = 0;
  b[threadIdx.x] = a[threadIdx.x];  // here
}

__global__ void count_down_unsigned(const float*, float*) {
  for (unsigned i = 9; i + 1 != 0; i -= 2 * (i > 1)) continue;  // here
}

__global__ void wait_at_barriers_for_ever(const float* x, float*) {
  while (x[0] > 0) __syncthreads();  // here
}

}  // namespace

TEST_CASE("global accesses out of bounds") {
  check_fault(no_guard, {17, 250}, Mistake::out_of_bounds,
              {"no_guard: out-of-bounds 4-byte write at byte 16384 of y (16384 bytes of global memory)",
               "thread (96,0,0) of block (16,0,0) at checked/faults_test.cu:"});
  check_fault(read_before_start, {}, Mistake::out_of_bounds, {"read at byte -4 of x"});
  check_fault(overrun_inside_a_helper, {}, Mistake::out_of_bounds, {"read at byte 16384 of x"});
  check_fault(overrun_by_memcpy, {}, Mistake::out_of_bounds, {"12-byte write at byte 16376 of y"});
  check_fault(follow_null, {}, Mistake::out_of_bounds, {"address 0x0"});
  check_fault(change_input, {}, Mistake::write_to_input, {"byte 0 of x"});
}

TEST_CASE("shared accesses out of bounds") {
  check_fault(miss_shared<1>, {}, Mistake::out_of_bounds,
              {"byte 128 of tile (128 bytes of shared memory)", "thread (31,0,0)"});
  check_fault(miss_shared<-1>, {}, Mistake::out_of_bounds, {"byte -4 of tile", "thread (0,0,0)"});
  check_fault(overrun_a_row, {}, Mistake::out_of_bounds, {"index 16", "thread (16,0,0)"});
  check_fault(fill_dynamic_shared, {1, 32, 32}, Mistake::out_of_bounds,
              {"byte 32 of the dynamic array", "thread (8,0,0)"});
}

TEST_CASE("misaligned vectors") {
  check_fault(misaligned_load, {}, Mistake::misaligned, {"byte 4 of x", "a multiple of 16"});
  check_fault(misaligned_store, {}, Mistake::misaligned, {"byte 12 of tile", "a multiple of 8", "thread (1,0,0)"});
  check_fault(misaligned_copy, {}, Mistake::misaligned, {"byte 8 of x"});
}

TEST_CASE("races in shared memory, with both sides") {
  check_fault(no_first_barrier, {1, 64}, Mistake::race,
              {"race on byte 128 of tile", "read by thread (31,0,0)", "write by thread (32,0,0)"}, "// there");
  check_fault(no_second_barrier, {1, 64}, Mistake::race, {"of tile"}, "// there");
  check_fault(assume_lockstep, {}, Mistake::race, {"__syncwarp()"}, "// there");
  check_fault(sync_only_the_warp, {1, 64}, Mistake::race, {"No __syncthreads() lies"}, "// there");
  check_fault(read_atomic_sum_early, {}, Mistake::race, {"atomic by thread (1,0,0)"}, "// there");
}

TEST_CASE("races between blocks") {
  check_fault(blocks_add_without_atomics, {2}, Mistake::race,
              {"race on byte 0 of y", "of block (0,0,0)", "of block (1,0,0)"}, "// here");
  check_fault(blocks_overwrite, {dim3(2, 2)}, Mistake::race,
              {"write by thread (0,0,0) of block (0,0,0)", "write by thread (0,0,0) of block (1,0,0)"}, "// here");
  check_fault(last_block_without_fence, {2, 1}, Mistake::race, {"byte 4 of y", "__threadfence()"}, "// there");
}

TEST_CASE("shared memory that only an earlier block has written") {
  check_fault(read_unwritten, {2}, Mistake::uninitialised_read,
              {"byte 124 of tile", "thread (0,0,0) of block (1,0,0)"});
}

TEST_CASE("barriers that not all threads reach") {
  check_fault(barrier_in_each_branch, {}, Mistake::divergent_barrier, {"thread (0,0,0)", "thread (16,0,0)"},
              "// there");
  check_fault(return_early<0>, {}, Mistake::return_before_barrier, {"thread (0,0,0) returned"});
  check_fault(return_early<31>, {}, Mistake::return_before_barrier, {"thread (31,0,0) returned"});
}

TEST_CASE("warp operations with absent lanes") {
  check_fault(shuffle_after_return, {}, Mistake::absent_lane, {"reads from lane 20", "thread (4,0,0)"});
  check_fault(shuffle_after_return, {1, 16}, Mistake::absent_lane, {"reads from lane 16"});
  check_fault(shuffle_outside_own_mask, {}, Mistake::absent_lane, {"lane 16", "0x0000ffff"});
  check_fault(shuffle_under_a_branch, {}, Mistake::absent_lane, {"thread (16,0,0)", "waits elsewhere"}, "// there");
  check_fault(multiply_with_half_a_warp, {}, Mistake::absent_lane, {"a matrix instruction reads from lane 16"});
}

TEST_CASE("an asynchronous copy needs both a wait and a barrier") {
  check_fault(wait_for_too_little<1>, {}, Mistake::missing_wait, {"missing wait for byte 0 of tile"}, "// there");
  check_fault(wait_for_too_little<0>, {}, Mistake::race, {"race on byte 4 of tile"}, "// there");
}

TEST_CASE("launches that a GPU would refuse") {
  check_fault(no_guard, {1, 2048}, Mistake::refused_launch,
              {"a block of (2048,1,1)", "launched at checked/watching.cuh:"});
  check_fault(no_guard, {0}, Mistake::refused_launch, {"a grid of (0,1,1)"});
  check_fault(no_guard, {1, 32, 1 << 20}, Mistake::refused_launch, {"1048576 bytes of shared memory"});
  check_fault(too_much_static_shared, {}, Mistake::refused_launch, {"65536 bytes of static shared memory"});
}

TEST_CASE("kernels that do not end") {
  check_fault(count_down_unsigned, {}, Mistake::endless, {"after 1000000 steps"});
  check_fault(wait_at_barriers_for_ever, {1, 256}, Mistake::endless, {"after 1000000 steps"});
  CHECK(run(no_guard, {2}).at(63) == 1);
}

TEST_CASE("a kernel that was built without the instrumentation does not pass in silence") {
  CHECK_THROWS_WITH(run(uninstrumented, {}), doctest::Contains("the checks cannot work"));
}
