/// @file
/// From dot products to scores: the scale, the bias and the mask. And dropout, for a whole fragment.
#pragma once

#include <limits>

#include "tier2_optimized_cuda/attention/tile/fragments.cuh"

namespace tierdnn::tier2::attention {

inline constexpr float hidden = -std::numeric_limits<float>::infinity();

/// What the kernels of both passes are given.
struct Inputs : math::AttentionOptions {
  explicit Inputs(const Attention& p)
      : AttentionOptions(p),
        q(p.q),
        k(p.k),
        v(p.v),
        bias(p.bias),
        scale(static_cast<float>(p.scale)),
        kept_scale(static_cast<float>(1 / (1 - p.dropout))) {}

  Tokens q, k, v, bias;
  float scale, kept_scale;
};

/// One of a lane's two rows of scores. It is a query's, whose columns are keys, or the other way round.
struct ScoreRow {
  __device__ static ScoreRow of_query(const Inputs& p, const math::SequenceMask& mask, int b, int h, int query) {
    return {mask.keys_of(query), p.bias.view.offset(b, h, query, 0), p.bias.view.stride_c};
  }
  __device__ static ScoreRow of_key(const Inputs& p, const math::SequenceMask& mask, int b, int h, int key) {
    return {mask.queries_of(key), p.bias.view.offset(b, h, 0, key), p.bias.view.stride_token};
  }

  TokenRange visible;
  std::int64_t bias_start, bias_step;
};

// [scores]
/// Only a tile on the mask's edge pays for the mask.
template <class Cell, int Columns>
__device__ void dots_to_scores(Fragment<Columns>& s, const Inputs& p, const ScoreRow (&rows)[2], int first_column) {
  // Rounded here. If the compiler fused this with subtracting the maximum, a huge maximum would not cancel itself.
  s.for_each([&](float& score, int, int, int) { score = __fmul_rn(score, p.scale); });
  const auto column = [&](int n, int e) { return first_column + lane_column(n, e); };
  const auto add_bias = [&](const auto* bias) {
    const std::int64_t step = rows[0].bias_step, first = column(0, 0) * step;
    s.for_each([&](float& score, int n, int r, int e) {
      const auto* cell = bias + rows[r].bias_start + first + (8 * n + e) * step;
      score += widen(rows[r].visible.contains(column(n, e)) ? *cell : std::remove_cvref_t<decltype(*cell)>{});
    });
  };
  if (p.bias.view) {
    sizeof(Cell) == 4 || p.bias.type == CUDNN_DATA_FLOAT ? add_bias(p.bias.as<float>()) : add_bias(p.bias.as<Cell>());
  }
  if (first_column < max(rows[0].visible.first, rows[1].visible.first) ||
      first_column + Columns > min(rows[0].visible.end, rows[1].visible.end)) {
    s.for_each([&](float& score, int n, int r, int e) {
      if (!rows[r].visible.contains(column(n, e))) score = hidden;
    });
  }
}
// [scores]

/// Which cells of a fragment of up to 64 columns dropout keeps.
struct Kept {
  __device__ bool operator()(int n, int r, int e) const { return (bits >> (4 * n + 2 * r + e) & 1) != 0; }

  /// Zeroes the others. Scaling up the rest can wait until the row is stored.
  template <int Columns>
  __device__ void apply(Fragment<Columns>& weights) const {
    weights.for_each([&](float& weight, int n, int r, int e) { weight = (*this)(n, r, e) ? weight : 0; });
  }

  /// The rows are the 16 queries from `query` on, and the columns the keys from `key`. Both are multiples of 16.
  __device__ static Kept of_queries(const Inputs& p, int b, int h, int query, int key, int keys) {
    return {p.drops() ? draw(p, b * p.H + h, query / 16, key / 16, 0, keys / 16) : ~0U};
  }

  /// The rows are keys. Each lane draws as above, and then fetches its own bits from the two lanes that have them.
  __device__ static Kept of_keys(const Inputs& p, int b, int h, int key, int query, int queries) {
    if (!p.drops()) return {~0U};
    const unsigned drawn = draw(p, b * p.H + h, query / 16, key / 16, 1, queries / 16);
    const int own_key = lane_row(0);
    const auto fetch = [&](int e) {
      return (__shfl_sync(simt::all_lanes, drawn, lane_column(0, e) * 4 + own_key / 2) >> own_key % 2 & 0x55555555)
             << e;
    };
    const unsigned bits = fetch(0) | fetch(1);
    // A transpose also swaps the two 8 x 8 blocks that are off a tile's diagonal.
    return {(bits & 0xC3C3C3C3) | (bits & 0x0C0C0C0C) << 2 | (bits & 0x30303030) >> 2};
  }

  unsigned bits;

 private:
  /// A byte for each of `count` tiles of 16 x 16, which go `down` the queries or else along the keys.
  __device__ static unsigned draw(const Inputs& p, int matrix, int tile_row, int tile_column, int down, int count) {
    const math::AttentionDropout dropout = p.dropout();
    unsigned bits = 0;
#pragma unroll 1
    for (int t = 0; t < count; ++t) {
      const auto random = dropout.draw(matrix, tile_row + t * down, tile_column + t * (1 - down), lane_index());
      unsigned byte = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i) byte |= (random.v[i / 2] >> i % 2 * 16 & 0x7FFF) >= dropout.threshold ? 1U << i : 0;
      bits |= byte << 8 * t;
    }
    return bits;
  }
};

}  // namespace tierdnn::tier2::attention
