/// @file
/// Attention's options as kernels take them: which keys a query sees, and what dropout keeps.
#pragma once

#include "api/contract/attention_dropout.hpp"
#include "api/contract/attention_views.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::math {

/// The tokens from `first` up to `end`. There are none if `end <= first`.
struct TokenRange {
  __device__ bool contains(int token) const { return token >= first && token < end; }

  int first, end;
};

// [mask]
/// One sequence's mask. Query i sees the keys from i + from up to i + to, as far as both exist.
/// Every mask is such a band, so a kernel can skip what lies outside it without looking.
struct SequenceMask {
  /// The keys that some query from `first` up to `end` sees.
  __device__ TokenRange keys_of(int first, int end) const {
    if (first >= queries) return {0, 0};
    return {max(first + from, 0), min(min(end, queries) - 1 + to, keys)};
  }
  __device__ TokenRange keys_of(int query) const { return keys_of(query, query + 1); }

  /// The queries that see some key from `first` up to `end`.
  __device__ TokenRange queries_of(int first, int end) const {
    if (first >= keys) return {0, 0};
    return {max(first + 1 - to, 0), min(min(end, keys) - from, queries)};
  }
  __device__ TokenRange queries_of(int key) const { return queries_of(key, key + 1); }

  /// Whether each of these queries sees each of these keys.
  __device__ bool hides_nothing(TokenRange i, TokenRange j) const {
    return i.end <= queries && j.end <= keys && j.first >= i.end - 1 + from && j.end <= i.first + to;
  }

  int queries, keys, from, to;
};
// [mask]

struct AttentionOptions {
  explicit AttentionOptions(const Attention& p)
      : H(p.H()),
        group(p.group()),
        queries(p.queries()),
        keys(p.keys()),
        width(p.width()),
        value_width(p.value_width()),
        causal(p.causal),
        window(p.window),
        threshold(AttentionDropout::threshold_for(p.dropout)),
        query_lengths(static_cast<const int*>(p.query_lengths.data)),
        key_lengths(static_cast<const int*>(p.key_lengths.data)),
        seed(p.dropout > 0 ? static_cast<const std::uint64_t*>(p.seed.data) : nullptr),
        offset(static_cast<const std::uint64_t*>(p.offset.data)) {}

  __device__ SequenceMask mask_of(int b) const {
    const int own_queries = query_lengths ? min(max(query_lengths[b], 0), queries) : queries;
    const int own_keys = key_lengths ? min(max(key_lengths[b], 0), keys) : keys;
    if (causal == Causal::none) return {own_queries, own_keys, -own_queries, own_keys};
    const int to = causal == Causal::top_left ? 1 : 1 + own_keys - own_queries;
    const bool window_hides_some = window > 0 && window < own_queries - 1 + to;
    return {own_queries, own_keys, window_hides_some ? to - window : -own_queries, to};
  }

  __device__ bool drops() const { return seed != nullptr; }
  __device__ AttentionDropout dropout() const {
    return drops() ? AttentionDropout{*seed, *offset, threshold} : AttentionDropout{};
  }

  int H, group, queries, keys, width, value_width;
  Causal causal;
  int window;
  unsigned threshold;
  const int *query_lengths, *key_lengths;
  const std::uint64_t *seed, *offset;
};

/// A probability again, from its score and its row's log-sum-exp. That was rounded, and can lie below a huge score.
template <class Real>
__device__ Real log_probability(Real score, Real lse) {
  return score > lse ? 0 : score - lse;
}

}  // namespace tierdnn::math
