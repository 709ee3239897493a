/// @file
/// What the portable rungs share on the host: their limits, their costs, and the choice of a kernel.
#pragma once

#include <climits>

#include "api/contract/problems/attention.hpp"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/attention/tile_order.hpp"
#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::attention {

template <class T>
struct WarpMma;
struct WarpFma;

/// A bias of 16 bits beside floats in shared memory would need code of its own.
inline Support suits_tiles(const Attention& p, bool cells_are_floats) {
  if (p.q.type == CUDNN_DATA_DOUBLE) return decline("it does not take doubles");
  if (cells_are_floats && is_given(p.bias) && p.bias.type != CUDNN_DATA_FLOAT)
    return decline("without tensor cores, it needs a bias of floats");
  const double tiles = 1.0 * p.B() * p.H() * (std::max(p.queries(), p.keys()) + 128.0) / 16;
  return tiles <= INT_MAX ? accept : decline("there are too many tiles for one grid");
}

inline Support may_use_mma(const Attention& p, const Context& context) {
  return gemm::may_use_mma_sync(size_of(p.q.type) == 2 ? CUDNN_TENSOR_OP_MATH : p.math, context);
}

inline bool uses_mma(const Attention& p, const Context& context) { return !may_use_mma(p, context).reason_to_decline; }

/// One `mma.sync` adds 32 bytes of terms and rounds once. Without it, a whole tile is added up first.
inline Support sum_of_tokens_is_short(const Attention& p, double tokens, bool on_tensor_cores) {
  if (on_tensor_cores) return sum_is_short(tokens * size_of(p.q.type) / 32, longest_coarse_sum);
  return sum_is_short(tokens / 32);
}

inline Support fits_shared_memory(std::size_t bytes, const Context& context) {
  const auto available = static_cast<std::size_t>(context.device.shared_bytes_per_block);
  return bytes <= available ? accept : decline("its tiles of so wide a head do not fit in this GPU's shared memory");
}

/// Calls `body<Width>()` with the number of a result's columns that one block keeps in registers.
/// A narrower result is padded. A wider one is cut into slices, each of which computes the scores again.
template <class Body>
void with_slice_width(int width, const Body& body) {
  width <= 64 ? body.template operator()<64>() : body.template operator()<128>();
}

/// Calls `body<Warp>()` with the products for this problem.
template <class Body>
void with_products(const Attention& p, bool on_tensor_cores, const Body& body) {
  if (!on_tensor_cores) return body.template operator()<WarpFma>();
  with_small_type(p.q.type, [&]<class T>() { body.template operator()<WarpMma<T>>(); });
}

/// The heads of q in order, by how much of k and v each reads.
inline TileOrder order_query_tiles(const Attention& p, int queries_per_tile) {
  const double head_bytes = 1.0 * p.keys() * (p.width() + p.value_width()) * size_of(p.q.type) / p.group();
  return order_tiles(p.B() * p.H(), simt::divide_up(p.queries(), queries_per_tile), head_bytes);
}

/// The heads of k in order, by how much of q and dy each reads.
inline TileOrder order_key_tiles(const Attention& p, int keys_per_tile) {
  const double head_bytes = 1.0 * p.queries() * (p.width() + p.value_width()) * size_of(p.q.type) * p.group();
  return order_tiles(p.B() * p.k.shape[1], simt::divide_up(p.keys(), keys_per_tile), head_bytes);
}

/// In all the heads that share it.
inline double most_queries_of_a_key(const Attention& p) {
  return 1.0 * p.group() * (p.window > 0 ? std::min(p.window, p.queries()) : p.queries());
}

/// The most keys that one query sees.
inline int longest_reach(const Attention& p) { return p.window > 0 ? std::min(p.window, p.keys()) : p.keys(); }

/// A kernel that makes so many `products` for each visible tile of 64 x 64 scores. One block goes through `longest`.
inline double tile_microseconds(const Attention& p, const Context& context, bool on_tensor_cores, double products,
                                double longest) {
  const double for_64_columns = !on_tensor_cores ? 3.4 : p.q.type == CUDNN_DATA_FLOAT ? 0.6 : 0.3;
  const double share = p.causal != Causal::none && p.window == 0 && p.keys() <= p.queries() ? 0.5 : 1;
  const double tiles = share * p.B() * p.H() * std::ceil(p.queries() / 64.0) * (std::ceil(longest_reach(p) / 64.0) + 1);
  const double steps = std::max(tiles / context.device.multiprocessors, 2 * std::ceil(longest / 64));
  return 6 + steps * products * for_64_columns * simt::divide_up(std::max(p.width(), p.value_width()), 64);
}

}  // namespace tierdnn::tier2::attention
