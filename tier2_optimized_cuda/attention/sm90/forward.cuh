/// @file
/// The leaves of the forward rungs on Hopper: a block's shared memory, the producer's loads, and what a consumer does
/// before and after its softmax.
#pragma once

#include "tier2_optimized_cuda/attention/sm90/problem.cuh"
#include "tier2_optimized_cuda/attention/sm90/ring.cuh"
#include "tier2_optimized_cuda/attention/sm90/scores.cuh"

namespace tierdnn::tier2::attention::sm90 {

/// A tile of queries, and the keys that it meets. It takes at least one step, so that it has a result to store.
struct Work {
  Corner at;
  SequenceMask mask;
  TokenRange keys;  ///< From the start of a tile.
  float* lse;       ///< Of its first query, if that is wanted.
};

/// A block's first warpgroup has the producer warp. Each of the others is a consumer, and owns 64 queries.
template <class T, int Width, bool Extras = false, int Consumers = 2>
struct Forward {
  using Element = T;
  static constexpr int width = Width, consumers = Consumers, rows = 64 * Consumers, threads = 128 * (Consumers + 1);
  static constexpr bool has_extras = Extras;
  static constexpr int producer_registers = Consumers == 2 ? 40 : 32, consumer_registers = Consumers == 2 ? 232 : 160;

  // [shared]
  using QueryRing = Ring<Tile<rows, Width>, Width == 64 && Consumers == 2 ? 4 : 2 + (Width == 64), Work>;
  using BiasRing = Ring<Tile<Extras ? rows : 8, Extras ? tile_keys : 64>, Extras && Width == 64 ? 2 : 1>;
  using KeyTile = Tile<tile_keys, Width>;
  static constexpr std::size_t bias_bytes = Extras ? sizeof(BiasRing) : 0;
  using KeyRing = Ring<KeyTile, stages_that_fit(sizeof(KeyTile), sizeof(QueryRing) + bias_bytes)>;

  struct Shared {
    QueryRing queries;  ///< A tile's result leaves through the stage that its queries came in.
    KeyRing keys;       ///< Keys and values by turns.
    BiasRing bias;      ///< Left off the block's allocation, unless there are `Extras`.
  };
  // [shared]
  static constexpr std::size_t shared_bytes = sizeof(QueryRing) + sizeof(KeyRing) + bias_bytes;

  /// `section` is as in TileOrder.
  Forward(const AttentionForward& p, int section)
      : q(map_of<T>(p.q, rows)),
        k(map_of<T>(p.k, tile_keys)),
        v(map_of<T>(p.v, tile_keys)),
        y(map_of<T>(p.y, 16)),
        bias(is_given(p.bias) ? map_of<T>(p.bias, {p.B(), p.H(), p.queries(), p.keys()}, rows) : q),
        lse(p.lse),
        options(p),
        order{p.B() * p.H(), simt::divide_up(p.queries(), rows), section} {}

  /// The whole block calls this first.
  __device__ __forceinline__ Shared& set_up() const {
    Shared& shared = shared_tiles<Shared>();
    if (threadIdx.x / 32 == 0) shared.queries.init(4 * Consumers);
    if (threadIdx.x / 32 == 1) shared.keys.init(4 * Consumers);
    if (threadIdx.x / 32 == 2 && Extras) shared.bias.init(4 * Consumers);
    if (threadIdx.x == 96) {
      for (const CUtensorMap* map : {&q, &k, &v, &y}) prefetch(*map);
    }
    __syncthreads();
    simt::wait_for_previous_kernel();
    return shared;
  }

  /// A head's last queries come first, since under a causal mask they see the most keys.
  __device__ Work locate(int index) const {
    const auto [head, tile] = order.locate(index);
    const Corner at{head / options.H, head % options.H, (order.tiles - 1 - tile) * rows};
    const SequenceMask mask = options.mask_of(at.b);
    const TokenRange seen = mask.keys_of(at.token, at.token + rows);
    return {at, mask,
            seen.end > seen.first ? TokenRange{seen.first / tile_keys * tile_keys, seen.end} : TokenRange{0, 1},
            lse ? &lse(at.b, at.h, at.token) : nullptr};
  }

  // [producer]
  struct Producer {
    __device__ __forceinline__ void load(const Work& work) {
      int i = shared.queries.claim(at_queries);
      if (threadIdx.x == 0) shared.queries.notes[i] = work;
      fill(shared.queries, i, p.q, work.at);

      for (int key = work.keys.first; key < work.keys.end; key += tile_keys) {
        const Corner from{work.at.b, work.at.h / p.options.group, key};
        fill(shared.keys, shared.keys.claim(at_keys), p.k, from);
        if (Extras && p.options.has_bias)
          fill(shared.bias, shared.bias.claim(at_bias), p.bias, {work.at.b, work.at.h, work.at.token, key});
        fill(shared.keys, shared.keys.claim(at_keys), p.v, from,
             Filler::row_to_clear_from(key, tile_keys, work.mask.keys, p.options.keys));
      }
    }
    // [producer]

    /// Work with no keys tells the consumers that no more is coming.
    __device__ void finish() {
      const int i = shared.queries.claim(at_queries);
      if (threadIdx.x > 0) return;
      shared.queries.notes[i] = {};
      shared.queries.full[i].arrive();
    }

    template <class AnyRing>
    __device__ __forceinline__ void fill(AnyRing& ring, int i, const CUtensorMap& map, Corner from,
                                         int clear_from = Filler::nowhere) {
      filler.fill(ring.stages[i], ring.full[i], sizeof ring.stages[i], clear_from,
                  [&](Barrier& landed) { ring.stages[i].load(map, from, landed); });
    }

    const Forward& p;
    Shared& shared;
    Filler filler{shared.keys.producers};
    Cursor at_queries{}, at_keys{}, at_bias{};
  };

  /// One warp of a consumer, which owns the 16 rows of each tile from `row` on.
  struct Consumer {
    /// Waits for the next tile of queries, and returns its stage.
    __device__ __forceinline__ int take_queries() {
      const int stage = shared.queries.take(at_queries);
      const Work& work = shared.queries.notes[stage];
      clear = clear_columns(work.mask, work.at.token + row);
      return stage;
    }

    /// Adds the bias, and applies the mask.
    __device__ __forceinline__ void adjust(float (&scores)[tile_keys / 2], const Work& work, int key) {
      pin(scores);
      if constexpr (Extras) {
        if (p.options.has_bias) {
          const int i = shared.bias.take(at_bias);
          add_bias<T, false>(scores, p.options.scale, shared.bias.stages[i], row);
          shared.bias.release(i);
        }
      }
      if (key < clear.first || key + tile_keys > clear.end) apply_mask(scores, work.mask, work.at.token + row, key);
    }

    /// Applies dropout to the rounded probabilities.
    __device__ __forceinline__ void drop(unsigned (&fragments)[tile_keys / 16][4], const Work& work, int key) const {
      if (!p.options.drops()) return;
#pragma unroll
      for (int slice = 0; slice < tile_keys / 16; ++slice) {
        const auto random = dropout.draw(work.at.b * p.options.H + work.at.h, (work.at.token + row) / 16,
                                         key / 16 + slice, threadIdx.x % 32);
        for (int i = 0; i < 4; ++i)
          fragments[slice][i] &= ~((dropped_in(random.v[i], dropout.threshold) >> 15 & 0x10001) * 0xFFFF);
      }
      pin(fragments);
    }

    // [store]
    /// Completes the rows' sums, writes their log-sum-exp, and gives what y must be multiplied by.
    __device__ __forceinline__ void finish(const OnlineSoftmax& softmax, const Work& work, float (&factors)[2]) const {
#pragma unroll
      for (int r = 0; r < 2; ++r) {
        const int i = row + threadIdx.x % 32 / 4 + 8 * r, query = work.at.token + i;
        const float sum = quad_sum(softmax.sum[r]);
        const bool saw_keys = sum != 0 && query < work.mask.queries;
        const float lse = __fmaf_rn(softmax.max[r], p.options.unit, simt::approximate_log2(sum) * ln_2);
        factors[r] = saw_keys ? simt::approximate_reciprocal(sum) * p.options.boost : 0;
        if (work.lse && threadIdx.x % 4 == 0 && query < p.options.queries)
          work.lse[i * p.lse.stride_token] = saw_keys ? lse : -INFINITY;
      }
    }

    /// Starts storing y, through a stage of the queries' ring.
    __device__ __forceinline__ void store(float (&acc)[Width / 2], const float (&factors)[2], int stage) const {
      Corner at = shared.queries.notes[stage].at;
      at.token += row;
      float y[Width / 2];
#pragma unroll
      for (int i = 0; i < Width / 2; ++i) y[i] = acc[i] * factors[i / 2 % 2];
      unsigned fragments[Width / 16][4];
      to_fragments<T>(fragments, y);
#pragma unroll
      for (int i = 0; i < Width / 4; ++i) {
        if (factors[i % 2] == 0) fragments[i / 4][i % 4] = 0;  // The row saw no key, and v may have NaN.
      }
      store_rows(shared.queries.stages[stage], row, fragments, p.y, at);
    }
    // [store]

    const Forward& p;
    Shared& shared;
    int row;
    math::AttentionDropout dropout = Extras ? p.options.dropout() : math::AttentionDropout{};
    Cursor at_queries{}, at_keys{}, at_bias{};
    TokenRange clear{};
  };

  CUtensorMap q, k, v, y, bias;
  HeadView<float> lse;
  Options options;
  TileOrder order;
};

inline Support forward_applies(const AttentionForward& p, const Context& context) {
  return first_objection({suits_hopper(p, context, {p.y}), sum_of_tokens_is_short(p, longest_reach(p), true)});
}

/// The lower rungs are there to be read and timed, and are compiled only for plain heads of width 128.
inline Support lower_rung_applies(const AttentionForward& p, const Context& context) {
  if (is_given(p.bias) || p.dropout > 0) return decline("it has no bias or dropout");
  return forward_applies(p, context);
}

/// Launches one of them, with a block for each tile of queries.
template <class T>
void launch_lower_rung(void (*kernel)(Forward<T, 128>), const AttentionForward& p, const Context& context) {
  const Forward<T, 128> forward(p, 1);
  simt::launch_dependent(kernel, forward.order.count(), forward.threads, forward.shared_bytes, context.stream, forward);
}

}  // namespace tierdnn::tier2::attention::sm90
