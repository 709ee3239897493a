/// @file
/// Matmul's rung `split_k`: the best main loop that may run, on several splits of K, and then GEMM's last kernel.
#include "device_math/epilogue.cuh"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/gemm/8_split_k.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"

namespace tierdnn::tier2::matmul {
namespace {

constexpr double most_partial_bytes = 256 << 20;

/// The split-K kernel's `Result`. Each split is packed, with its rows rounded up to four floats.
struct DenseResult {
  struct Entry {
    bool exists;
    int offset;
  };

  __device__ Entry entry(int i) const { return {i < entries, i}; }

  __device__ void store(Entry entry, const Floats<4>& sums) const {
    const auto [row, n] = by_pitch.divide(entry.offset);
    const auto [batch, m] = by_rows.divide(row);
    const auto [outer, inner] = by_inner.divide(batch);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (n + i < N) c.store(sums[i], outer, inner, {0, m, n + i});
    }
  }

  int entries, N;
  FastDivmod by_pitch, by_rows, by_inner;
  math::DeviceEpilogue<float> c;
};

bool may_use_mma_sync(const Matmul& p, const Context& context) {
  return !gemm::may_use_mma_sync(p.math, context).reason_to_decline;
}

MainLoop best_loop(const Matmul& p, const Context& context) {
  const bool on_hopper = context.device.is_gpu && !gemm::may_use_wgmma(p.math, context).reason_to_decline;
  if (on_hopper) return warp_specialized_loop(p, context, true);
  return (may_use_mma_sync(p, context) ? mma_sync_loop : double_buffered_loop)(p, context, true);
}

double split_bytes(const Matmul& p) { return 4.0 * p.batches() * p.M() * round_up(p.N(), 4); }

// [schedule]
void schedule_split_k(const Matmul& p, Schedule& schedule) {
  const Context& context = schedule.context;
  const MainLoop loop = best_loop(p, context);
  const int pitch = round_up(p.N(), 4), matrix = p.M() * pitch, entries = static_cast<int>(p.batches()) * matrix;
  auto* const partials = schedule.take<float>(std::int64_t{loop.splits} * entries);

  const Tensor first_split{CUDNN_DATA_FLOAT,
                           {p.c.shape[0], p.c.shape[1], p.M(), pitch},
                           {p.c.shape[1] * matrix, matrix, pitch, 1},
                           partials};
  schedule_main_loop(p, loop, first_split, entries, {}, schedule);
  schedule.add(tuning::split_k_reduction(context.device, {entries / pitch, pitch, loop.splits}), [&] {
    const DenseResult result{entries, p.N(), pitch, p.M(), p.c.shape[1], {p.epilogue, p.c}};
    gemm::split_k::launch<4>({partials, loop.splits, entries}, result, entries, context.stream);
  });
}
// [schedule]

Support applies(const Matmul& p, const Context& context) {
  if (const Support support = can_load_vectors(p); support.reason_to_decline) return support;
  if (p.a.type != CUDNN_DATA_FLOAT && !may_use_mma_sync(p, context)) return gemm::may_use_mma_sync(p.math, context);
  if (k_tiles_of(p) < 2) return decline("K is too short to split");
  const bool fits =
      split_bytes(p) <= most_partial_bytes && best_loop(p, context).splits * split_bytes(p) <= most_partial_bytes;
  return fits ? accept : decline("the splits would take more than 256 MiB");
}

}  // namespace

/// Enough to fill the GPU while each keeps a few steps, and enough that no sum drifts. None is empty.
int splits_for(const Matmul& p, gemm::TileShape shape, const Context& context) {
  const int k_tiles = k_tiles_of(p);
  const auto filling = static_cast<int>(context.device.multiprocessors * shape.blocks_per_sm / tiles_of(p, shape));
  const int wanted = std::max({std::min(filling, k_tiles / 4), simt::divide_up(p.K(), longest_float_sum), 2});
  return simt::divide_up(k_tiles, simt::divide_up(k_tiles, wanted));
}

Rungs split_k_rungs() {
  return {make_rung<Matmul>({"split_k", "blocks share out K, and a second kernel adds up their sums", 0, true}, applies,
                            schedule_split_k)};
}

}  // namespace tierdnn::tier2::matmul
