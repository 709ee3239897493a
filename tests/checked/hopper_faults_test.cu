/// @file
/// A ring of two stages, as in the Hopper rung, with each of its classic mistakes planted in turn.
#include "simt/hopper.cuh"
#include "tests/checked/watching.cuh"

namespace simt::hopper::planted {
namespace {

using checked::Mistake;

enum class Slip {
  none,
  no_barrier_after_init,
  no_wait_for_the_copy,
  one_warp_waits_for_the_copy,
  too_few_bytes_expected,
  too_many_bytes_expected,
  no_wait_for_a_free_stage,
  stage_freed_before_wgmma_ends,
  stage_freed_by_too_few,
  wrong_parity,
  no_wait_for_the_sums,
  no_commit,
  one_warp_skips_wgmma,
  operands_differ,
  map_larger_than_tensor,
};

struct Ring {
  struct Stage {
    char a[64][row_bytes], b[64][row_bytes];
  } stages[2];
  Barrier full[2], empty[2];
};

constexpr int steps = 5, producer = 256;

/// x as 128 rows of 32 floats. Only the emulator can make a map inside a kernel.
CUtensorMap map_of(const float* x, std::uint64_t pitch = row_bytes) {
  return map_boxes({Element::float32, const_cast<float*>(x), {32, 128, 1, 1}, {pitch, 16, 16}}, 64, 1);
}

template <Slip slip>
__device__ void produce(Ring& ring, const float* x) {
  const CUtensorMap map = map_of(x, slip == Slip::map_larger_than_tensor ? 144 : row_bytes);
  constexpr int bytes = sizeof(Ring::Stage) / (slip == Slip::too_few_bytes_expected ? 2 : 1);
  for (int step = 0; step < steps; ++step) {
    const int stage = step % 2, lap = step / 2 % 2;
    if (slip != Slip::no_wait_for_a_free_stage) ring.empty[stage].wait(slip == Slip::wrong_parity ? lap : lap ^ 1);
    ring.full[stage].arrive_expecting(slip == Slip::too_many_bytes_expected ? 2 * bytes : bytes);
    load_box(ring.stages[stage].a, map, ring.full[stage], 0, 0, 0, 0);
    load_box(ring.stages[stage].b, map, ring.full[stage], 0, 64, 0, 0);
  }
}

/// Two warpgroups multiply the same tiles.
template <Slip slip>
__global__ void pipeline(const float* x, float* y) {
  Ring& ring = shared_tiles<Ring>();
  const int t = threadIdx.x;
  if (t < 2) ring.full[t].init(1), ring.empty[t].init(slip == Slip::stage_freed_by_too_few ? 1 : 2);
  if (slip != Slip::no_barrier_after_init) __syncthreads();
  if (t == producer) return produce<slip>(ring, x);

  float sums[32] = {};
  for (int step = 0; step < steps; ++step) {
    const auto& [a, b] = ring.stages[step % 2];
    const bool waits =
        slip != Slip::no_wait_for_the_copy && (slip != Slip::one_warp_waits_for_the_copy || t % 128 < 32);
    if (waits) ring.full[step % 2].wait(step / 2 % 2);
    begin_wgmmas();
    if (slip == Slip::one_warp_skips_wgmma && t < 32) return;
    wgmma<float, false, false>(sums, operand<false>(a, slip == Slip::operands_differ ? t / 64 : 0),
                               operand<false>(b, 0));
    if (slip != Slip::no_commit || step < steps - 1) commit_wgmmas();
    wait_for_wgmmas<1>();
    const int finished = slip == Slip::stage_freed_before_wgmma_ends ? step : step - 1;
    const int freer = slip == Slip::stage_freed_by_too_few ? 512 : 128;
    if (finished >= 0 && t % freer == 0) ring.empty[finished % 2].arrive();
  }
  if (slip != Slip::no_wait_for_the_sums) wait_for_wgmmas<0>();
  y[t] = sums[0];
}

/// The threads themselves use a tile, and one of them may start the next copy into it too soon.
template <bool Synchronises>
__global__ void read_by_threads(const float* x, float* y) {
  Ring& ring = shared_tiles<Ring>();
  const int t = threadIdx.x;
  if (t == 0) ring.full[0].init(1);
  __syncthreads();
  for (int step = 0; step < 2; ++step) {
    if (t == 0) {
      ring.full[0].arrive_expecting(sizeof(Ring::Stage::a));
      load_box(ring.stages[0].a, map_of(x), ring.full[0], 0, step, 0, 0);
    }
    if (t % 32 == 0) ring.full[0].wait(step);
    __syncwarp();  // It passes on what lane 0 has waited for.
    y[t] += reinterpret_cast<const float*>(ring.stages[0].a)[t % 32];
    if (Synchronises) __syncthreads();
  }
}

/// __syncthreads orders threads, and says nothing of TMA.
template <bool Reads>
__global__ void only_a_block_barrier(const float* x, float* y) {
  Ring& ring = shared_tiles<Ring>();
  if (threadIdx.x == 0) {
    ring.full[0].init(1);
    ring.full[0].arrive_expecting(sizeof(Ring::Stage::a));
    load_box(ring.stages[0].a, map_of(x), ring.full[0], 0, 0, 0, 0);
  }
  __syncthreads();
  if (Reads) y[threadIdx.x] = ring.stages[0].a[0][0];
}

/// One warp hands a value to another.
template <bool WritesFirst>
__global__ void hand_over(const float* x, float* y) {
  __shared__ Barrier ready;
  __shared__ float values[32];
  const int t = threadIdx.x;
  if (t == 0) ready.init(1);
  __syncthreads();
  if (t < 32) {
    values[t] = x[t];
    if (WritesFirst) __syncwarp();
    if (t == 0) ready.arrive();
  } else {
    ready.wait(0);
    y[t] = values[t - 32];
  }
}

enum class StoreSlip { none, only_arrives, tile_reused, no_wait };

/// One warp fills a row, and a thread of another has TMA store it.
template <StoreSlip slip>
__global__ void store_a_row(const float* x, float* y) {
  auto* row = reinterpret_cast<float*>(shared_tiles<Ring>().stages[0].a);
  const int t = threadIdx.x;
  if (t < 32) {
    row[t] = x[t];
    fence_for_engines();
    return arrive_at(1, 64);
  }
  slip == StoreSlip::only_arrives ? arrive_at(1, 64) : wait_at(1, 64);
  if (t > 32) return;
  store_box(row, map_boxes({Element::float32, y, {32, 1, 1, 1}, {16, 16, 16}}, 1, 1), 0, 0, 0, 0);
  commit_stores();
  if (slip == StoreSlip::tile_reused) row[0] = 0;
  if (slip != StoreSlip::no_wait) wait_for_stores<0>();
}

/// `code` must be on the line that is blamed, and `other_code` on that of the other side.
void check_report(checked::tests::Kernel kernel, Mistake mistake, const std::string& phrase, const std::string& code,
                  const std::string& other_code = "", unsigned threads = producer + 1) {
  INFO("expected: ", phrase);
  try {
    checked::tests::run(kernel, {1, threads, sizeof(Ring)});
    FAIL_CHECK("nothing was reported");
  } catch (const checked::Fault& fault) {
    const std::string report = fault.what();
    INFO(report);
    CHECK(fault.mistake == mistake);
    CHECK(report.find(phrase) != std::string::npos);
    CHECK(checked::tests::text_of(fault.line).find(code) != std::string::npos);
    CHECK(checked::tests::text_of(fault.other_line).find(other_code) != std::string::npos);
  }
}

TEST_CASE("a right ring of stages raises nothing") {
  float expected = 0;  // Row 0 of x times row 64, eight deep. TF32 rounds the odd numbers of the second to even ones.
  for (int k = 1; k <= 8; ++k) expected += steps * k * (2048 + (k % 2 == 0 ? k : (k + 1) / 4 * 4));
  const std::vector<float> y = checked::tests::run(pipeline<Slip::none>, {2, producer + 1, sizeof(Ring)});
  CHECK((y[0] == expected && y[128] == expected));
  CHECK(checked::tests::run(read_by_threads<true>, {1, 64, sizeof(Ring)})[33] == 2 + 34);
  CHECK(checked::tests::run(hand_over<true>, {1, 64})[35] == 4);
}

TEST_CASE("a missing wait for TMA or for wgmma is reported") {
  check_report(pipeline<Slip::no_wait_for_the_copy>, Mistake::missing_wait, "read by wgmma of warpgroup", "wgmma<");
  check_report(pipeline<Slip::one_warp_waits_for_the_copy>, Mistake::missing_wait, "write by TMA", "wgmma<",
               "].a, map");
  check_report(pipeline<Slip::too_few_bytes_expected>, Mistake::missing_wait, "too few bytes", "wgmma<", "].b, map");
  check_report(pipeline<Slip::no_wait_for_the_sums>, Mistake::missing_wait, "may still be writing its sums", "wgmma<");
  check_report(pipeline<Slip::no_commit>, Mistake::missing_wait, "No commit_wgmmas()", "wgmma<");
  check_report(only_a_block_barrier<true>, Mistake::missing_wait, "read by thread", "if (Reads)", "load_box");
  check_report(only_a_block_barrier<false>, Mistake::missing_wait, "the block ends", "load_box");
}

TEST_CASE("a stage that is reused too early is reported") {
  check_report(pipeline<Slip::stage_freed_before_wgmma_ends>, Mistake::race, "reused too early", "load_box", "wgmma<");
  check_report(pipeline<Slip::stage_freed_by_too_few>, Mistake::race, "wgmma of warpgroup 1", "load_box", "wgmma<");
  check_report(pipeline<Slip::no_wait_for_a_free_stage>, Mistake::misused_instruction, "one arrival too many",
               "arrive_expecting");
  check_report(read_by_threads<false>, Mistake::missing_wait, "write by TMA", "y[t] +=", "load_box", 64);
}

TEST_CASE("a barrier orders only what came before an arrival") {
  check_report(hand_over<false>, Mistake::race, "of values", "y[t] = values", "values[t] = x[t]", 64);
  check_report(pipeline<Slip::no_barrier_after_init>, Mistake::race, "write by thread (0,0,0)", ".wait(", ".init(");
}

TEST_CASE("a store's tile must be ready, and must stay as it is until the wait") {
  CHECK(checked::tests::run(store_a_row<StoreSlip::none>, {1, 64, sizeof(Ring)})[3] == 4);
  check_report(store_a_row<StoreSlip::only_arrives>, Mistake::race, "read by TMA", "store_box", "row[t] = x[t]", 64);
  check_report(store_a_row<StoreSlip::tile_reused>, Mistake::missing_wait, "read by TMA", "row[0] = 0", "store_box",
               64);
  check_report(store_a_row<StoreSlip::no_wait>, Mistake::missing_wait, "No commit_stores()", "store_box", "", 64);
}

TEST_CASE("waits that never end, and misused instructions, are reported") {
  check_report(pipeline<Slip::wrong_parity>, Mistake::endless, "wait for ever", "if (waits)", "].wait(slip");
  check_report(pipeline<Slip::too_many_bytes_expected>, Mistake::endless, "bytes do not add up", "if (waits)");
  check_report(pipeline<Slip::one_warp_skips_wgmma>, Mistake::endless, "128 threads", "wgmma<");
  check_report(pipeline<Slip::operands_differ>, Mistake::misused_instruction, "different operands", "wgmma<");
  check_report(pipeline<Slip::map_larger_than_tensor>, Mistake::out_of_bounds, "of x", "].b, map");
}

}  // namespace
}  // namespace simt::hopper::planted
