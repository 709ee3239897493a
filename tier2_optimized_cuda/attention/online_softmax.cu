/// @file
/// Attention, rung 2: an online softmax, which is FlashAttention's idea. Builds on `unfused`.
///
/// @par Bottleneck
/// The scores fill memory with the square of the length, and tensor cores could make them faster than they move.
/// @par Idea
/// A block owns 64 queries and streams tiles of keys and values past them. It keeps each row's running maximum, sum and
/// weighted values, and rescales them when the maximum grows. No score leaves the registers, and tiles that the mask
/// hides are never loaded.
/// @par Applies when
/// The forward pass. It needs no tensor cores and no workspace, so plain float runs here.
/// @par Numerics and ceiling
/// All in float, and deterministic. The products are limited by reading their operands from shared memory.
#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/attention/tile/running_softmax.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_fma.cuh"

namespace tierdnn::tier2::attention {
namespace {

constexpr int online_queries = 64, online_keys = 32, online_threads = 2 * online_queries;

// [kernel]
template <int Width>
__global__ void __launch_bounds__(online_threads) online_softmax_kernel(Inputs p, Results results, TileOrder order) {
  const SharedRows<float> q{simt::dynamic_shared<float>(), round_up(p.width, 64)}, k = q.from_row(online_queries);
  const SharedRows<float> v{k.row(online_keys), Width};
  const auto [head, tile] = order.locate(blockIdx.x);
  const int b = head / p.H, h = head % p.H, first_column = blockIdx.y * Width;
  const int first_query = (order.tiles - 1 - tile) * online_queries, own_query = first_query + 16 * warp_index();
  const math::SequenceMask mask = p.mask_of(b);
  const TokenRange keys = mask.keys_of(first_query, first_query + online_queries);
  const ScoreRow rows[2] = {ScoreRow::of_query(p, mask, b, h, own_query + lane_row(0)),
                            ScoreRow::of_query(p, mask, b, h, own_query + lane_row(1))};

  load_tokens<online_queries, online_threads>(q, p.q, {b, h, first_query}, {0, mask.queries});
  RunningSoftmax softmax;
  Fragment<Width> y;
  for (int key = keys.first / 16 * 16; key < keys.end; key += online_keys) {
    load_tokens<online_keys, online_threads>(k, p.k, {b, h / p.group, key}, keys);
    load_tokens<online_keys, online_threads>(v, p.v, {b, h / p.group, key, first_column}, keys);
    finish_loading();

    if (own_query < mask.queries) {
      Fragment<online_keys> s;
      WarpFma::add_dots(s, q.from_row(16 * warp_index()), k, p.width);
      dots_to_scores<float>(s, p, rows, key);
      softmax.absorb(s, y);
      if (p.drops()) Kept::of_queries(p, b, h, own_query, key, online_keys).apply(s);
      WarpFma::add_weighted_rows(y, s, v);
    }
    __syncthreads();  // All have read these keys and values.
  }
  finish_loading();  // If there were no keys, the queries may still be arriving.
  const SharedRows<float> staging{q.cells, Width};
  results.store(p, {b, h, own_query, first_column}, softmax, y, staging.from_row(16 * warp_index()));
}
// [kernel]

std::size_t online_shared_bytes(const Attention& p) {
  return SharedRows<float>::bytes(online_queries + online_keys, round_up(p.width(), 64)) +
         SharedRows<float>::bytes(online_keys, p.value_width() <= 64 ? 64 : 128);
}

Support online_applies(const AttentionForward& p, const Context& context) {
  return first_objection({suits_tiles(p, true), fits_shared_memory(online_shared_bytes(p), context),
                          sum_of_tokens_is_short(p, longest_reach(p), false)});
}

void schedule_online(const AttentionForward& p, Schedule& schedule) {
  schedule.add(tile_microseconds(p, schedule.context, false, 2, longest_reach(p)), [&] {
    const TileOrder order = order_query_tiles(p, online_queries);
    with_slice_width(p.value_width(), [&]<int Width>() {
      simt::launch(online_softmax_kernel<Width>, dim3(order.count(), simt::divide_up(p.value_width(), Width)),
                   online_threads, online_shared_bytes(p), schedule.context.stream, Inputs(p), Results(p), order);
    });
  });
}

}  // namespace

Rungs online_softmax_rungs() {
  return {make_rung<AttentionForward>({"online_softmax", "keys stream past the queries, and no score is stored"},
                                      online_applies, schedule_online)};
}

}  // namespace tierdnn::tier2::attention
