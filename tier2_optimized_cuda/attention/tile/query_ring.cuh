/// @file
/// The shared memory of a block that owns keys, while the queries that see them stream past.
#pragma once

#include "tier2_optimized_cuda/attention/tile/gradients.cuh"

namespace tierdnn::tier2::attention {

/// The block's keys and values, then two stages of `Queries` rows of q and dy, with their terms.
/// A *step* is one tile of queries in one of the heads that share the keys.
template <class Cell, int Keys, int Queries>
struct QueryRing {
  static constexpr int threads = 2 * Keys;
  static constexpr std::size_t bytes(int columns) {
    return SharedRows<Cell>::bytes(2 * Keys + 4 * Queries, columns) + 2 * Queries * sizeof(QueryTerms);
  }

  __device__ QueryRing(const GradientInputs& p, const math::SequenceMask& mask, TilePlace own, int columns)
      : k{simt::dynamic_shared<Cell>(), columns},
        own(own),
        seeing(mask.queries_of(own.first_token, own.first_token + Keys)),
        first_query(seeing.first / Queries * Queries),
        tiles(seeing.end > seeing.first ? simt::divide_up(seeing.end - first_query, Queries) : 0),
        steps(tiles * p.group) {
    load_tokens<Keys, threads>(k, p.k, own, {0, mask.keys});
    load_tokens<Keys, threads>(v(), p.v, own, {0, mask.keys});
  }

  __device__ SharedRows<Cell> v() const { return k.from_row(Keys); }
  __device__ SharedRows<Cell> q(int step) const { return k.from_row(2 * Keys + step % 2 * 2 * Queries); }
  __device__ SharedRows<Cell> dy(int step) const { return q(step).from_row(Queries); }
  __device__ QueryTerms* terms(int step) const {
    return reinterpret_cast<QueryTerms*>(k.row(2 * Keys + 4 * Queries)) + step % 2 * Queries;
  }
  /// The first byte after the ring.
  __device__ void* end() const { return terms(1) + Queries; }

  __device__ TilePlace place_of(const GradientInputs& p, int step) const {
    return {own.b, own.h * p.group + step / tiles, first_query + step % tiles * Queries};
  }

  __device__ void start_loading(const GradientInputs& p, int step) const {
    if (step >= steps) return;
    const TilePlace at = place_of(p, step);
    load_tokens<Queries, threads>(q(step), p.q, at, seeing);
    load_tokens<Queries, threads>(dy(step), p.dy, at, seeing);
    if (const int i = 2 * threadIdx.x; i < Queries)
      simt::copy_async_16(terms(step) + i, p.terms + p.place_of(at.b, at.h, at.first_token + i));
  }

  SharedRows<Cell> k;
  TilePlace own;
  TokenRange seeing;
  int first_query, tiles, steps;
};

}  // namespace tierdnn::tier2::attention
