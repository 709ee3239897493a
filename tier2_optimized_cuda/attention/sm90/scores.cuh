/// @file
/// What a warp does to its 16 rows of scores: bias, mask, dropout and the online softmax.
///
/// Of every 8 columns, lane l holds column 2 (l % 4) and the next: first in row l / 4, then in the 8th row below.
#pragma once

#include "device_math/attention.cuh"
#include "simt/approximate.cuh"
#include "tier2_optimized_cuda/attention/sm90/tiles.cuh"
#include "tier2_optimized_cuda/attention/tile/fragments.cuh"

namespace tierdnn::tier2::attention::sm90 {

using math::SequenceMask;
using math::TokenRange;

inline constexpr float log2_e = 1.44269504F, ln_2 = 0.693147181F;

/// An exponent is computed as score * factor - offset, in one instruction. The offset's own rounding stays in the
/// result, and from here on that is more than a half can hide.
inline constexpr float huge_offset = 4096;

/// The columns in which the mask hides nothing from the 16 rows from `row` on, but for rows past its end.
__device__ inline TokenRange clear_columns(const SequenceMask& mask, int row) {
  return {row + 15 + mask.from, min(row + mask.to, mask.keys)};
}

/// Sets the scores that the mask hides to -inf. The warp's tile has its corner at (row, column).
template <int Count>
__device__ __forceinline__ void apply_mask(float (&scores)[Count], const SequenceMask& mask, int row, int column) {
  const int lane = threadIdx.x % 32, first = column + lane % 4 * 2;
  const TokenRange seen[] = {mask.keys_of(row + lane / 4), mask.keys_of(row + lane / 4 + 8)};
  const TokenRange clear = clear_columns(mask, row);
  if (column + 2 * Count > clear.end || row + 16 > mask.queries) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (i / 4 * 8 + i % 2 >= seen[i / 2 % 2].end - first) scores[i] = -INFINITY;
    }
  }
  if (column < clear.first) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      if (i / 4 * 8 + i % 2 < seen[i / 2 % 2].first - first) scores[i] = -INFINITY;
    }
  }
}

/// scores = scale * scores + bias, for the warp's rows from `row` on. `Transposed` scores have a row for each column
/// of the tile.
template <class T, bool Transposed, int Count, class BiasTile>
__device__ __forceinline__ void add_bias(float (&scores)[Count], float scale, BiasTile& bias, int row) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int slice = 0; slice < Count / 8; ++slice) {
    unsigned words[4];
    simt::load_matrices<Transposed>(words, Transposed
                                               ? bias.at(16 * slice + lane / 16 * 8 + lane % 8, row + lane / 8 % 2 * 8)
                                               : bias.at(row + lane % 16, 16 * slice + lane / 16 * 8));
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      float& score = scores[8 * slice + i];
      score = __fmaf_rn(score, scale, Vector<T, 2>{words[i / 2]}.unpack()[i % 2]);
    }
  }
}

/// Compares both halves of a random word with the threshold at once. A half's top bit is set if it is dropped.
__device__ inline unsigned dropped_in(unsigned random, unsigned threshold) {
  return (threshold + 0x7FFF) * 0x10001 - (random & 0x7FFF7FFF);
}

// [softmax]
/// For this lane's two rows: the largest score so far, and the sum of its own share of the exponentials.
struct OnlineSoftmax {
  /// Turns a tile's scores into exp(unit * (score - max)). Whatever was added up before must be scaled by `rescale`.
  template <int Count>
  __device__ __forceinline__ void update(float (&scores)[Count], float unit, float (&rescale)[2]) {
    const float factor = unit * log2_e;
    float largest[4] = {max[0], max[0], max[1], max[1]}, base[2], offset[2];
#pragma unroll
    for (int i = 0; i < Count; ++i) largest[i % 4] = fmaxf(largest[i % 4], scores[i]);
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const float new_max = quad_maximum(fmaxf(largest[2 * r], largest[2 * r + 1]));
      base[r] = new_max == -INFINITY ? 0 : new_max;  // -inf minus -inf would be NaN.
      offset[r] = base[r] * factor;
      rescale[r] = simt::approximate_exp2((max[r] - base[r]) * factor);
      max[r] = new_max;
      sum[r] *= rescale[r];
    }
    if (fmaxf(fabsf(offset[0]), fabsf(offset[1])) > huge_offset) [[unlikely]] {
#pragma unroll
      for (int i = 0; i < Count; ++i) scores[i] -= base[i / 2 % 2];
      offset[0] = offset[1] = 0;
    }
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      scores[i] = simt::approximate_exp2(scores[i] * factor - offset[i / 2 % 2]);
      sum[i / 2 % 2] += scores[i];
    }
    pin(scores);
  }
  // [softmax]

  // [stale]
  /// Takes the exponentials against the maxima as they stand, straight into fragments. If one comes out too large,
  /// it returns false, and has changed neither the scores nor the sums. The whole warp gets the same answer.
  template <class T, int Count>
  __device__ __forceinline__ bool try_stale_maxima(const float (&scores)[Count], float unit,
                                                   unsigned (&fragments)[Count / 8][4]) {
    const float factor = unit * log2_e;
    float exponentials[Count], added[2] = {};
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      exponentials[i] = simt::approximate_exp2(scores[i] * factor - max[i / 2 % 2] * factor);
      added[i / 2 % 2] += exponentials[i];
    }
    to_fragments<T>(fragments, exponentials);
    constexpr float most = 4096;  // No term exceeds their sum, so each fits in a half.
    if (!__all_sync(simt::all_lanes, added[0] + added[1] <= most)) return false;
    sum[0] += added[0];
    sum[1] += added[1];
    return true;
  }

  /// Whether that is worth trying: every row has a maximum, and none is huge.
  __device__ bool is_settled(float unit) const {
    return __all_sync(simt::all_lanes, fmaxf(fabsf(max[0]), fabsf(max[1])) * (unit * log2_e) <= huge_offset);
  }
  // [stale]

  float max[2] = {-INFINITY, -INFINITY}, sum[2] = {};
};

template <int Count>
__device__ __forceinline__ void scale_rows(float (&acc)[Count], const float (&factors)[2]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) acc[i] *= factors[i / 2 % 2];
  pin(acc);
}

}  // namespace tierdnn::tier2::attention::sm90
