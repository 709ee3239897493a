/// @file
/// The leaves of the backward rung on Hopper: a block's shared memory, its work, and the producer's loads.
#pragma once

#include "tier2_optimized_cuda/attention/sm90/problem.cuh"
#include "tier2_optimized_cuda/attention/sm90/ring.cuh"
#include "tier2_optimized_cuda/attention/sm90/scores.cuh"

namespace tierdnn::tier2::attention::sm90 {

/// What the gradients need to know of each query in a tile.
template <int Rows>
struct alignas(16) RowTerms {
  float offset[Rows];  ///< -lse, in base 2 unless `is_huge`. It is -inf for a query that sees nothing.
  float delta[Rows];   ///< The sum of dy y over the row.
  int is_huge;         ///< Whether some lse is too large to be changed to base 2.
  int padding[3];
};

/// A tile of dq has 8,192 cells, so that each of two consumers computes 64 x 64 of it.
template <int Width>
inline constexpr int tile_queries = 8192 / Width;

/// The arrays in the workspace. Each has an entry for every tile of every head's queries.
template <int Width>
struct BackwardArrays {
  RowTerms<tile_queries<Width>>* terms;
  float4* sums;  ///< dq so far, in the order in which the threads hold it.
  int* added;    ///< How many tiles of keys those sums have. After the last comes the queue's counter.
};

/// A tile of keys, and the tiles of queries that it meets.
struct KeyWork {
  Corner at;  ///< In dk and dv. Its token is negative when there is no more work.
  SequenceMask mask;
  int first_tile, last_tile;
};

/// One tile of one head's queries, as a tile of keys meets it.
struct Step {
  Corner at;
  int entry;     ///< In the workspace's arrays.
  int turn;      ///< How many tiles of keys add to its dq before this one.
  bool is_last;  ///< Whether none does afterwards.
};

/// A block's first warpgroup has the producer warp. Each of the two others is a consumer, and owns 64 keys.
template <class T, int Width, bool Extras>
struct Backward {
  using Element = T;
  using Arrays = BackwardArrays<Width>;
  static constexpr int width = Width, rows = tile_queries<Width>, threads = 384;
  static constexpr bool has_extras = Extras;

  struct KeyStage {
    __device__ void clear_from(int row) { k.clear_from(row), v.clear_from(row); }
    Tile<tile_keys, Width> k, v;
  };
  struct PlainStage {
    __device__ void clear_from(int row) { q.clear_from(row), dy.clear_from(row); }
    Tile<rows, Width> q, dy;
  };
  struct BiasedStage : PlainStage {
    Tile<rows, tile_keys> bias;
  };
  struct QueryNote {
    RowTerms<rows> terms;
    Step step;
  };
  using QueryStage = std::conditional_t<Extras, BiasedStage, PlainStage>;

  // [shared]
  struct Fixed {
    Ring<KeyStage, Width == 64 && !Extras ? 2 : 1, KeyWork> keys;
    Tile<tile_keys, rows> ds;     ///< Transposed, as the consumers compute it.
    Tile<tile_keys, 64> leaving;  ///< 16 rows for each warp, on their way to a gradient.
    Barrier ds_is_ready, may_add, has_added;
  };
  struct Shared : Fixed {
    Ring<QueryStage, stages_that_fit(sizeof(QueryStage) + sizeof(QueryNote), sizeof(Fixed)), QueryNote> queries;
  };
  // [shared]

  /// dk and dv may have more heads than k and v, and then get partial sums.
  Backward(const AttentionBackward& p, const Arrays& arrays, int section)
      : q(map_of<T>(p.q, rows)),
        k(map_of<T>(p.k, tile_keys)),
        v(map_of<T>(p.v, tile_keys)),
        dy(map_of<T>(p.dy, rows)),
        dq(map_of<T>(p.dq, 16)),
        dk(map_of<T>(p.dk, 16)),
        dv(map_of<T>(p.dv, 16)),
        bias(is_given(p.bias) ? map_of<T>(p.bias, {p.B(), p.H(), p.queries(), p.keys()}, rows) : q),
        options(p),
        arrays(arrays),
        query_tiles(simt::divide_up(p.queries(), rows)),
        counter(arrays.added + p.B() * p.H() * query_tiles),
        sharers(p.H() / p.dk.shape[1]),
        order{p.B() * p.dk.shape[1], simt::divide_up(p.keys(), tile_keys), section} {}

  /// The whole block calls this first.
  __device__ __forceinline__ Shared& set_up() const {
    constexpr int consumer_warps = 8, ushers = 2;
    Shared& shared = shared_tiles<Shared>();
    if (threadIdx.x / 32 == 0) shared.keys.init(consumer_warps + ushers);
    if (threadIdx.x / 32 == 1) shared.queries.init(consumer_warps);
    if (threadIdx.x == 64) {
      shared.ds_is_ready.init(consumer_warps);
      shared.may_add.init(ushers);
      shared.has_added.init(consumer_warps);
    }
    if (threadIdx.x == 96) {
      for (const CUtensorMap* map : {&q, &k, &v, &dy}) prefetch(*map);
    }
    __syncthreads();
    simt::wait_for_previous_kernel();
    return shared;
  }

  __device__ KeyWork locate(int index) const {
    if (index >= order.count()) return {{0, 0, -1}, {}, 0, -1};
    const auto [head, tile] = order.locate(index);
    const int key_heads = options.H / sharers;
    const Corner at{head / key_heads, head % key_heads, tile * tile_keys};
    const SequenceMask mask = options.mask_of(at.b);
    const TokenRange seen_by = mask.queries_of(at.token, at.token + tile_keys);
    if (seen_by.end <= seen_by.first) return {at, mask, 0, -1};
    return {at, mask, seen_by.first / rows, (seen_by.end - 1) / rows};
  }

  // [steps]
  /// Calls `body(step)` from the last queries to the first, since under a causal mask all keys meet the last.
  template <class Body>
  __device__ __forceinline__ void for_each_step(const KeyWork& work, const Body& body) const {
    for (int tile = work.last_tile; tile >= work.first_tile; --tile) {
      for (int sharer = 0; sharer < sharers; ++sharer) {
        const Corner at{work.at.b, work.at.h * sharers + sharer, tile * rows};
        const TokenRange seen = work.mask.keys_of(at.token, at.token + rows);
        body(Step{at, (at.b * options.H + at.h) * query_tiles + tile,
                  work.at.token / tile_keys - seen.first / tile_keys, work.at.token + tile_keys >= seen.end});
      }
    }
  }
  // [steps]

  /// The producer warp. It takes every tile from the queue, so a tile's block is running by the time that any later
  /// tile is taken.
  __device__ __forceinline__ void produce(Shared& shared) const {
    Filler filler{shared.keys.producers};
    for (Cursor at_keys, at_queries;;) {
      const KeyWork next = locate(uniform(threadIdx.x == 0 ? atomicAdd(counter, 1) : 0));
      const int i = shared.keys.claim(at_keys);
      const KeyWork& work = shared.keys.notes[i];
      if (threadIdx.x == 0) shared.keys.notes[i] = next;
      __syncwarp();
      if (work.last_tile < 0) {
        const bool is_done = work.at.token < 0;
        if (threadIdx.x == 0) shared.keys.full[i].arrive();
        if (is_done) return;
        continue;
      }
      KeyStage& keys = shared.keys.stages[i];
      const Corner from{work.at.b, work.at.h * sharers / options.group, work.at.token};
      filler.fill(keys, shared.keys.full[i], sizeof keys,
                  Filler::row_to_clear_from(work.at.token, tile_keys, work.mask.keys, options.keys),
                  [&](Barrier& landed) {
                    keys.k.load(k, from, landed);
                    keys.v.load(v, from, landed);
                  });

      for_each_step(work, [&](const Step& step) {
        const int j = shared.queries.claim(at_queries);
        QueryStage& stage = shared.queries.stages[j];
        if (threadIdx.x == 0) shared.queries.notes[j].step = step;
        const int bytes = (options.has_bias ? sizeof stage : sizeof(PlainStage)) + sizeof(RowTerms<rows>);
        filler.fill(
            stage, shared.queries.full[j], bytes,
            Filler::row_to_clear_from(step.at.token, rows, work.mask.queries, options.queries), [&](Barrier& landed) {
              stage.q.load(q, step.at, landed);
              stage.dy.load(dy, step.at, landed);
              load_bytes(&shared.queries.notes[j].terms, &arrays.terms[step.entry], sizeof(RowTerms<rows>), landed);
              if constexpr (Extras) {
                if (options.has_bias)
                  stage.bias.load(bias, {step.at.b, step.at.h, step.at.token, work.at.token}, landed);
              }
            });
      });
    }
  }

  /// A warp starts storing 16 x 64 cells of a gradient, from the 32 accumulators that each of its lanes has.
  __device__ __forceinline__ static void store(Shared& shared, int row, const float* acc, float factor,
                                               const CUtensorMap& map, Corner to) {
    float scaled[32];
#pragma unroll
    for (int i = 0; i < 32; ++i) scaled[i] = acc[i] * factor;
    unsigned fragments[4][4];
    to_fragments<T>(fragments, scaled);
    wait_for_stores<0>();
    __syncwarp();
    store_rows(shared.leaving, row, fragments, map, to);
  }

  CUtensorMap q, k, v, dy, dq, dk, dv, bias;
  Options options;
  Arrays arrays;
  int query_tiles;
  int* counter;
  int sharers;  ///< The heads of q that add to one head of dk and dv.
  TileOrder order;
};

}  // namespace tierdnn::tier2::attention::sm90
