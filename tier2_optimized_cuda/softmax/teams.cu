/// @file
/// Softmax, as operations for the team kernel. Its file makes the argument.
///
/// Tier 1 reads a row for its maximum, again for its sum and again to write it. The *online* form gets the first two
/// in one pass: when the maximum rises, it rescales the sum so far. Two such states merge in the same way.
#include "api/contract/problems/softmax.hpp"
#include "simt/approximate.cuh"
#include "tier2_optimized_cuda/common/staged.cuh"

namespace tierdnn::tier2 {
namespace {

using simt::approximate_exp;

struct Forward {
  static constexpr int inputs = 1, summed_inputs = 1, outputs = 1, term_rank = 2;

  // [online]
  struct State {
    float shift, sum;  ///< The sum of e^(x - shift); for the logarithm, that less 1.
  };

  /// Finite, since -inf minus -inf would be NaN.
  __device__ State start(Group) const { return {shifts ? lowest<float> : 0, is_log ? -1.0F : 0}; }

  __device__ void add(State& state, const auto& in, Place) const {
    if (is_log) {
      for (const float x : in[0]) state = merge_less_one(state, {x, 0});
      return;
    }
    float shift = state.shift;
    for (const float x : in[0]) shift = fmax(shift, x);
    if (!shifts) shift = 0;
    state = {shift, state.sum * approximate_exp(state.shift - shift)};
    for (const float x : in[0]) state.sum += approximate_exp(x - shift);
  }

  __device__ State merge(State a, State b) const {
    if (is_log) return merge_less_one(a, b);
    const float shift = fmax(a.shift, b.shift);
    return {shift, a.sum * approximate_exp(a.shift - shift) + b.sum * approximate_exp(b.shift - shift)};
  }
  // [online]

  // [log]
  /// The maximum's own term is 1, and the others would vanish beside it. So it stays out of the sum.
  __device__ static State merge_less_one(State a, State b) {
    const State high = b.shift > a.shift ? b : a, low = b.shift > a.shift ? a : b;
    return {high.shift, high.sum + (low.sum + 1) * approximate_exp(low.shift - high.shift)};
  }
  // [log]

  struct Summary {
    float shift, normaliser;
  };

  __device__ Summary finish(State state, Group, bool) const {
    // Scores that are all -inf give 0, not 0 / 0.
    if (is_log) return {state.shift, isinf(state.shift) ? NAN : state.sum < 0 ? 0 : log1p(state.sum)};
    return {state.shift, shifts && state.sum == 0 ? 1 : 1 / state.sum};
  }

  __device__ Floats<1> apply(Summary row, Floats<1> x) const {
    const float shifted = x[0] - row.shift;
    return {is_log ? shifted - row.normaliser : approximate_exp(shifted) * row.normaliser};
  }

  bool shifts, is_log;
};

/// The inputs are y and dy.
struct Backward {
  static constexpr int inputs = 2, summed_inputs = 2, outputs = 1, term_rank = 2;
  using State = float;
  using Summary = float;

  __device__ float start(Group) const { return 0; }
  __device__ float merge(float a, float b) const { return a + b; }
  __device__ float finish(float sum, Group, bool) const { return sum; }

  __device__ void add(float& sum, const auto& in, Place) const {
    for (std::size_t i = 0; i < in[0].size(); ++i) sum += (is_log ? 1 : in[0][i]) * in[1][i];
  }

  __device__ Floats<1> apply(float sum, Floats<2> in) const {
    const float y = in[0], dy = in[1];
    if (!is_log) return {y * (dy - sum)};
    return {y > -0.5F ? (dy - sum) - expm1(y) * sum : dy - approximate_exp(y) * sum};  // As on tier 0.
  }

  bool is_log;
};

/// By instance, a row extends along every axis but the first.
template <class Problem>
unsigned row_axes(const Problem& p) {
  return p.planes.C == p.y.shape[1] ? 1U << 1 : ~1U;
}

struct Jobs {
  static auto with_job(const SoftmaxForward& p, const auto& body) {
    const Forward op{p.algorithm != CUDNN_SOFTMAX_FAST, p.algorithm == CUDNN_SOFTMAX_LOG};
    return body(TeamJob(op, {p.x, p.y}, row_axes(p), p.blend));
  }

  static auto with_job(const SoftmaxBackward& p, const auto& body) {
    return body(TeamJob(Backward{p.algorithm == CUDNN_SOFTMAX_LOG}, {p.y, p.dy, p.dx}, row_axes(p), p.blend));
  }
};

}  // namespace

Rungs general_softmax_rungs() {
  return join({{staged_rung<SoftmaxForward, Jobs>()},
               team_ladder<SoftmaxForward, Jobs>(),
               {staged_rung<SoftmaxBackward, Jobs>()},
               team_ladder<SoftmaxBackward, Jobs>()});
}

}  // namespace tierdnn::tier2
