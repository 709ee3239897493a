/// @file
/// The backward pass's work on each score.
///
/// Scores are transposed here: a warp's 16 rows are keys, and its columns are queries.
#pragma once

#include "tier2_optimized_cuda/attention/sm90/backward.cuh"

namespace tierdnn::tier2::attention::sm90 {

/// The terms of the two queries that this lane holds of the `eighth`-th eight.
__device__ inline Floats<2> own_pair(const float* terms, int eighth) {
  return Vector<float, 2>::load(terms + 8 * eighth + threadIdx.x % 4 * 2).unpack();
}

// [probabilities]
/// exp(unit * score - lse), with no maximum or sum to find.
template <int Rows>
__device__ __forceinline__ void to_probabilities(float (&scores)[Rows / 2], float unit, const RowTerms<Rows>& terms,
                                                 bool is_huge) {
  if (is_huge) [[unlikely]] {
#pragma unroll
    for (int i = 0; i < Rows / 2; ++i) {
      const float lse = -own_pair(terms.offset, i / 4)[i % 2];
      scores[i] = simt::approximate_exp(math::log_probability(__fmul_rn(scores[i], unit), lse));
    }
  } else {
#pragma unroll
    for (int i = 0; i < Rows / 2; ++i)
      scores[i] = simt::approximate_exp2(scores[i] * (unit * log2_e) + own_pair(terms.offset, i / 4)[i % 2]);
  }
  pin(scores);
}

/// ds = p (dp - delta), in dp's place.
template <int Rows>
__device__ __forceinline__ void to_score_gradients(float (&dp)[Rows / 2], const float (&p)[Rows / 2],
                                                   const RowTerms<Rows>& terms) {
#pragma unroll
  for (int i = 0; i < Rows / 2; ++i) dp[i] = p[i] * (dp[i] - own_pair(terms.delta, i / 4)[i % 2]);
}
// [probabilities]

/// The same with dropout, which it also applies to p. The warp's tile has its corner at (key, query).
/// Each lane draws the bits that it would in the forward pass, and `movmatrix` takes them to their places here.
template <int Rows>
__device__ __forceinline__ void to_score_gradients(float (&dp)[Rows / 2], float (&p)[Rows / 2],
                                                   const RowTerms<Rows>& terms, const math::AttentionDropout& dropout,
                                                   float boost, int head, int key, int query) {
#pragma unroll
  for (int slice = 0; slice < Rows / 16; ++slice) {
    const auto random = dropout.draw(head, query / 16 + slice, key / 16, threadIdx.x % 32);
#pragma unroll
    for (int block = 0; block < 4; ++block) {
      const unsigned dropped = dropped_in(transpose_matrix(random.v[block % 2 * 2 + block / 2]), dropout.threshold);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const int i = 8 * slice + 2 * block + half;
        const float kept = dropped & 0x8000U << 16 * half ? 0 : p[i] * boost;
        dp[i] = kept * dp[i] - p[i] * own_pair(terms.delta, i / 4)[half];
        p[i] = kept;
      }
    }
  }
}

}  // namespace tierdnn::tier2::attention::sm90
