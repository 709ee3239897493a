/// @file
/// From a tile of scores to their gradients, and what every backward kernel needs for that.
#pragma once

#include "api/contract/rung.hpp"
#include "simt/approximate.cuh"
#include "tier2_optimized_cuda/attention/tile/scores.cuh"
#include "tier2_optimized_cuda/common/rounding.hpp"

namespace tierdnn::tier2::attention {

/// All that the backward pass needs of a query's other scores.
struct alignas(8) QueryTerms {
  float lse;    ///< +inf if it sees no key, which makes every probability 0.
  float delta;  ///< dy . y
};

struct GradientInputs : Inputs {
  /// Each head's terms are padded, so that a tile needs no test.
  static int padded(int queries) { return round_up(queries, 64); }
  static std::int64_t terms_of(const Attention& p) { return std::int64_t{p.B()} * p.H() * padded(p.queries()); }

  GradientInputs(const AttentionBackward& p, QueryTerms* terms)
      : Inputs(p), dy(p.dy), terms(terms), padded_queries(padded(p.queries())) {}

  /// A query's place among those of all heads.
  __device__ std::int64_t place_of(int b, int h, int query) const {
    return (std::int64_t{b} * H + h) * padded_queries + query;
  }

  Tokens dy;
  QueryTerms* terms;
  int padded_queries;
};

// [gradients]
/// `s` goes from scores to the weights that the values had, and `dp` from the weights' gradients to the scores'.
template <int Columns, class TermsOf>
__device__ void scores_to_gradients(Fragment<Columns>& s, Fragment<Columns>& dp, Kept kept, float kept_scale,
                                    const TermsOf& terms_of) {
  s.for_each([&](float& score, int n, int r, int e) {
    const QueryTerms query = terms_of(n, r, e);
    const float probability = simt::approximate_exp(math::log_probability(score, query.lse));
    const float factor = kept(n, r, e) ? kept_scale : 0;
    float& gradient = dp.cells[n][2 * r + e];
    score = probability * factor;
    gradient = score * gradient - probability * query.delta;
  });
}
// [gradients]

/// A warp stores 16 rows of a gradient, times `factor`, by way of `staging`. Those from `length` on get zeros.
template <int Width, class Cell>
__device__ void store_gradient(const Tokens& to, TilePlace at, int length, int tokens, Fragment<Width>& sums,
                               float factor, SharedRows<Cell> staging) {
  const auto factor_of = [&](int r) { return at.first_token + lane_row(r) < length ? factor : 0; };
  spill<Cell>(sums, {factor_of(0), factor_of(1)}, staging);
  store_tokens<Width>(to, at, tokens, staging);
}

/// Fills in `inputs.terms`. If `to_clear` is given, each query's `cleared` floats there become zeros.
void launch_query_terms(const AttentionBackward& p, const GradientInputs& inputs, const Context& context,
                        float* to_clear = nullptr, int cleared = 0);

/// Both do nothing unless dbias is asked for.
Support can_make_dbias(const AttentionBackward& p);
void launch_dbias(const AttentionBackward& p, const GradientInputs& inputs, const Context& context);

}  // namespace tierdnn::tier2::attention
