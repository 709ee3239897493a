/// @file
/// The softmax of a lane's two rows, a tile of scores at a time.
#pragma once

#include "simt/approximate.cuh"
#include "tier2_optimized_cuda/attention/tile/scores.cuh"

namespace tierdnn::tier2::attention {

/// What to subtract from the scores. While there are none, it is 0: -inf minus -inf would be NaN.
__device__ inline float shift_for(float maximum) { return maximum == hidden ? 0 : maximum; }

// [running]
struct RunningSoftmax {
  /// Turns the scores into e^(score - the maximum so far), and brings the earlier sums to that maximum too.
  template <int Keys, int Width>
  __device__ void absorb(Fragment<Keys>& s, Fragment<Width>& y) {
    float top[2] = {maximum[0], maximum[1]}, shift[2], rescale[2], added[2] = {};
    s.for_each([&](float score, int, int r, int) { top[r] = fmaxf(top[r], score); });
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      top[r] = quad_maximum(top[r]);
      shift[r] = shift_for(top[r]);
      rescale[r] = simt::approximate_exp(maximum[r] - shift[r]);
      maximum[r] = top[r];
    }
    s.for_each([&](float& score, int, int r, int) {
      score = simt::approximate_exp(score - shift[r]);
      added[r] += score;
    });
    y.for_each([&](float& value, int, int r, int) { value *= rescale[r]; });
    sum[0] = sum[0] * rescale[0] + added[0];
    sum[1] = sum[1] * rescale[1] + added[1];
  }

  float maximum[2] = {hidden, hidden};
  float sum[2] = {};  ///< Of this lane's columns. The quad's are added up only at the end.
};
// [running]

/// What a forward kernel writes.
struct Results {
  explicit Results(const AttentionForward& p) : y(p.y), lse(p.lse) {}

  /// A warp divides its 16 rows by their sums, and stores them by way of `staging`.
  template <int Width, class Cell>
  __device__ void store(const Inputs& p, TilePlace at, const RunningSoftmax& softmax, Fragment<Width>& sums,
                        SharedRows<Cell> staging) const {
    float factors[2];
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const float sum = quad_sum(softmax.sum[r]);
      factors[r] = sum == 0 ? 0 : p.kept_scale / sum;
      const int query = at.first_token + lane_row(r);
      if (lse && at.first_column == 0 && lane_index() % 4 == 0 && query < p.queries)
        lse(at.b, at.h, query) = shift_for(softmax.maximum[r]) + log(sum);
    }
    spill<Cell>(sums, factors, staging);
    store_tokens<Width>(y, at, p.queries, staging);
  }

  Tokens y;
  HeadView<float> lse;
};

}  // namespace tierdnn::tier2::attention
