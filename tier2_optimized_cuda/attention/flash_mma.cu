/// @file
/// Attention, rung 3: FlashAttention-2, on `mma.sync`. Builds on `online_softmax`.
///
/// @par Bottleneck
/// Plain multiply-adds, which wait for shared memory. Once they are fast, the wait for each tile will count too.
/// @par Idea
/// Both products go to the tensor cores. A warp owns 16 queries, so its scores come out in the very registers from
/// which the second product takes its weights, and warps exchange nothing. The values arrive while the scores are made,
/// and the next keys while the values are used.
/// @par Applies when
/// The forward pass in half, bfloat16 or TF32, with compute capability 8.0. It needs no workspace.
/// @par Numerics and ceiling
/// Deterministic. Scores and sums are float, and the weights are rounded to the tensors' type. Each warp reads all of a
/// tile from shared memory, and its tensor core rests during its softmax.
#include <utility>

#include "tier2_optimized_cuda/attention/planning.cuh"
#include "tier2_optimized_cuda/attention/tile/running_softmax.cuh"
#include "tier2_optimized_cuda/attention/tile/warp_mma.cuh"

namespace tierdnn::tier2::attention {
namespace {

// [kernel]
/// Narrow sums leave registers for more warps, which then share each load.
template <class T, int Width>
struct FlashTiles {
  static constexpr int queries = Width == 64 ? 128 : 64, keys = Width == 64 || sizeof(T) == 2 ? 64 : 32;
  static constexpr int threads = 2 * queries, resident = Width == 128 ? 3 : 2;

  static std::size_t shared_bytes(const Attention& p) {
    return SharedRows<T>::bytes(queries + keys, round_up(p.width(), 64)) + SharedRows<T>::bytes(keys, Width);
  }
};

template <class T, int Width, class Tiles = FlashTiles<T, Width>>
__global__ void __launch_bounds__(Tiles::threads, Tiles::resident)
    flash_mma_kernel(Inputs p, Results results, TileOrder order) {
  const SharedRows<T> q{simt::dynamic_shared<T>(), round_up(p.width, 64)}, k = q.from_row(Tiles::queries);
  const SharedRows<T> v{k.row(Tiles::keys), Width};
  const auto [head, tile] = order.locate(blockIdx.x);
  const int b = head / p.H, h = head % p.H, key_head = h / p.group, first_column = blockIdx.y * Width;
  const int first_query = (order.tiles - 1 - tile) * Tiles::queries, own_query = first_query + 16 * warp_index();
  const math::SequenceMask mask = p.mask_of(b);
  const TokenRange keys = mask.keys_of(first_query, first_query + Tiles::queries);
  const TokenRange own_keys = mask.keys_of(own_query, own_query + 16);
  const ScoreRow rows[2] = {ScoreRow::of_query(p, mask, b, h, own_query + lane_row(0)),
                            ScoreRow::of_query(p, mask, b, h, own_query + lane_row(1))};

  const int first_key = keys.first / 16 * 16;
  load_tokens<Tiles::queries, Tiles::threads>(q, p.q, {b, h, first_query}, {0, mask.queries});
  load_tokens<Tiles::keys, Tiles::threads>(k, p.k, {b, key_head, first_key}, keys);
  RunningSoftmax softmax;
  Fragment<Width> y;
  for (int key = first_key; key < keys.end; key += Tiles::keys) {
    const bool sees_some = key < own_keys.end && key + Tiles::keys > own_keys.first;
    finish_loading();  // The keys are here, and all have done with the last values.
    load_tokens<Tiles::keys, Tiles::threads>(v, p.v, {b, key_head, key, first_column}, keys);
    Fragment<Tiles::keys> s;
    if (sees_some) {
      WarpMma<T>::add_dots(s, q.from_row(16 * warp_index()), k, p.width);
      dots_to_scores<T>(s, p, rows, key);
    }

    finish_loading();  // The values are here, and all have done with the keys.
    if (key + Tiles::keys < keys.end)
      load_tokens<Tiles::keys, Tiles::threads>(k, p.k, {b, key_head, key + Tiles::keys}, keys);
    if (sees_some) {
      softmax.absorb(s, y);
      if (p.drops()) Kept::of_queries(p, b, h, own_query, key, Tiles::keys).apply(s);
      WarpMma<T>::add_weighted_rows(y, s, v);
    }
  }
  finish_loading();  // The tiles' memory is now free for the results.
  const SharedRows<T> staging{q.cells, Width};
  results.store(p, {b, h, own_query, first_column}, softmax, y, staging.from_row(16 * warp_index()));
}
// [kernel]

/// Each slice of a wide result computes the scores again. Wider slices halve that, once there are blocks to spare.
bool wants_wide_slices(const Attention& p, const simt::DeviceProperties& device) {
  using Wide = FlashTiles<Half, 256>;
  const double tiles = 1.0 * p.B() * p.H() * simt::divide_up(p.queries(), Wide::queries);
  return p.value_width() > 128 && tiles * simt::divide_up(p.value_width(), 128) > device.multiprocessors &&
         std::cmp_less_equal(Wide::shared_bytes(p), device.shared_bytes_per_block);
}

template <class Body>
void with_flash_kernel(const Attention& p, const Context& context, const Body& body) {
  with_small_type(p.q.type, [&]<class T>() {
    if constexpr (sizeof(T) == 2) {
      if (wants_wide_slices(p, context.device)) return body(flash_mma_kernel<T, 256>, FlashTiles<T, 256>{}, 256);
    }
    with_slice_width(std::max(p.width(), p.value_width()),
                     [&]<int Width>() { body(flash_mma_kernel<T, Width>, FlashTiles<T, Width>{}, Width); });
  });
}

Support flash_applies(const AttentionForward& p, const Context& context) {
  std::size_t bytes = 0;
  with_flash_kernel(p, context, [&](auto, auto tiles, int) { bytes = tiles.shared_bytes(p); });
  return first_objection({suits_tiles(p, false), may_use_mma(p, context), fits_shared_memory(bytes, context),
                          sum_of_tokens_is_short(p, longest_reach(p), true)});
}

void schedule_flash(const AttentionForward& p, Schedule& schedule) {
  schedule.add(tile_microseconds(p, schedule.context, true, 2, longest_reach(p)), [&] {
    with_flash_kernel(p, schedule.context, [&](auto kernel, auto tiles, int width) {
      const TileOrder order = order_query_tiles(p, tiles.queries);
      simt::launch(kernel, dim3(order.count(), simt::divide_up(p.value_width(), width)), tiles.threads,
                   tiles.shared_bytes(p), schedule.context.stream, Inputs(p), Results(p), order);
    });
  });
}

}  // namespace

Rungs flash_mma_rungs() {
  return {make_rung<AttentionForward>(
      {"flash_mma", "a warp owns 16 queries, and its scores go from one mma.sync to the next in registers", 0, true},
      flash_applies, schedule_flash)};
}

}  // namespace tierdnn::tier2::attention
