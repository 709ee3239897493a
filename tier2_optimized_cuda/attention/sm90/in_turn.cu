/// @file
/// Attention's backward pass on Hopper: one pass, in which the blocks add to dq in turn.
///
/// @par Bottleneck
/// In one pass a block owns keys, so many blocks add to each tile of dq. With atomics in any order, the bits differ
/// from run to run, and a float copy of dq must be zeroed by one kernel and rounded by another. The shorter the
/// sequences, the more those two count.
/// @par Idea
/// Let the tiles of keys add in their own order, which a counter for each tile of dq enforces. Then each block knows
/// its place: the first stores and does not add, and the last loads the sum so far, and writes dq itself. The queue
/// hands out neighbouring tiles of one head so far apart that a block seldom has to wait. The products are the forward
/// rungs' `wgmma`, on transposed scores: so p and ds are operands as they stand.
/// @par Applies when
/// Half or bfloat16 on compute capability 9.0, with heads up to 128 wide that TMA can load, and no gradient of the
/// bias. The workspace holds the float sums.
/// @par Numerics and ceiling
/// Deterministic. p and ds are rounded to 16 bits. The five products read so much shared memory that they cannot reach
/// the tensor cores' peak, and a problem with fewer tiles of keys than the GPU has SMs leaves some idle.
#include "simt/handover.cuh"
#include "tier2_optimized_cuda/attention/sm90/score_gradients.cuh"
#include "tier2_optimized_cuda/attention/sm90/side_kernels.cuh"

namespace tierdnn::tier2::attention::sm90 {
namespace {

// [usher]
/// A counter in global memory is slow to read or to set, so two spare warps do that for the consumers.
/// One waits for the block's turn, and the other hands it on.
template <class Problem>
__device__ __forceinline__ void usher(const Problem& p, typename Problem::Shared& shared, bool hands_on) {
  const bool is_first_lane = threadIdx.x % 32 == 0;
  int parity = 0;
  for (Cursor at;;) {
    const int i = shared.keys.take(at);
    const KeyWork work = shared.keys.notes[i];
    if (work.at.token < 0) return;
    shared.keys.release(i);
    p.for_each_step(work, [&](const Step& step) {
      if (!is_first_lane) return;
      int* const added = &p.arrays.added[step.entry];
      if (!hands_on && step.turn > 0) simt::wait_for_flag(added, step.turn);
      shared.may_add.arrive();
      shared.has_added.wait(parity);
      parity ^= 1;
      if (hands_on && !step.is_last) simt::store_release(added, step.turn + 1);
    });
  }
}
// [usher]

__device__ __forceinline__ float4 four_of(const float* acc, int n) {
  return {acc[4 * n], acc[4 * n + 1], acc[4 * n + 2], acc[4 * n + 3]};
}

// [kernel]
template <class Problem, class T = typename Problem::Element>
__global__ void __launch_bounds__(Problem::threads, 1) in_turn_kernel(const __grid_constant__ Problem p) {
  constexpr int width = Problem::width, rows = Problem::rows;
  auto& shared = p.set_up();
  const int warp = uniform(threadIdx.x / 32);
  if (warp < 4) {
    give_registers_back<24>();
    if (warp == 0) p.produce(shared);
    if (warp == 1 || warp == 2) usher(p, shared, warp == 2);
    return;
  }

  take_registers<240>();
  const int first_key = (warp / 4 - 1) * 64, row = 16 * (warp - 4);  // Of the warpgroup's keys, and of the warp's.
  const int dq_row = rows > 64 ? first_key : 0, dq_column = width > 64 ? first_key : 0;
  const bool is_first_lane = threadIdx.x % 32 == 0;
  int parity = 0;
  Cursor at_keys, at_queries;
  for (int i = shared.keys.take(at_keys); uniform(shared.keys.notes[i].at.token) >= 0; i = shared.keys.take(at_keys)) {
    const KeyWork& work = shared.keys.notes[i];
    const auto& keys = shared.keys.stages[i];
    float dk[width / 2] = {}, dv[width / 2] = {};
    pin(dk), pin(dv);

    for (int left = uniform(work.last_tile + 1 - work.first_tile) * p.sharers; left > 0; --left, parity ^= 1) {
      const int j = shared.queries.take(at_queries), key = work.at.token + row;
      auto& stage = shared.queries.stages[j];
      const auto& [terms, step] = shared.queries.notes[j];
      const int turn = uniform(step.turn), is_last = uniform(step.is_last), is_huge = uniform(terms.is_huge);
      const int is_clear = uniform(work.mask.hides_nothing({step.at.token, step.at.token + rows}, {key, key + 16}));

      // Products 1 and 2: the scores, and the probabilities' gradients.
      float scores[rows / 2], dp[rows / 2];
      start_product<T>(scores, keys.k, first_key, stage.q);
      start_product<T>(dp, keys.v, first_key, stage.dy);
      wait_for_wgmmas<1>();
      pin(scores);
      if constexpr (Problem::has_extras) {
        if (p.options.has_bias) add_bias<T, true>(scores, p.options.scale, stage.bias, row);
      }
      const SequenceMask& mask = work.mask;
      if (!is_clear) apply_mask(scores, {mask.keys, mask.queries, 1 - mask.to, 1 - mask.from}, key, step.at.token);
      to_probabilities(scores, p.options.unit, terms, is_huge);

      // Product 3 runs during the work on ds, where there are registers for that.
      constexpr bool dv_is_early = width > 64 && !Problem::has_extras;
      unsigned probabilities[rows / 16][4], ds[rows / 16][4];
      const auto start_dv = [&] {
        to_fragments<T>(probabilities, scores);
        start_product<T>(dv, probabilities, stage.dy, true);
      };
      if constexpr (dv_is_early) start_dv();
      wait_for_wgmmas<dv_is_early>();
      pin(dp);
      if (Problem::has_extras && p.options.drops()) {
        to_score_gradients(dp, scores, terms, p.options.dropout(), p.options.boost, step.at.b * p.options.H + step.at.h,
                           key, step.at.token);
      } else {
        to_score_gradients(dp, scores, terms);
      }
      to_fragments<T>(ds, dp);
      if constexpr (!dv_is_early) start_dv();

      // dq sums over the keys of both consumers, so ds goes through shared memory as well.
      shared.has_added.wait(parity ^ 1);  // Nobody still reads the last step's.
      write_rows(shared.ds, row, ds);
      if (is_first_lane) shared.ds_is_ready.arrive();
      const Corner dq_corner{step.at.b, step.at.h, step.at.token + dq_row + row % 64, dq_column};
      float4* const sums = p.arrays.sums + std::int64_t{step.entry} * 2048 + (threadIdx.x - 128);
      float dq[32] = {};
      if (is_last && turn > 0) {
        shared.may_add.wait(parity);
#pragma unroll
        for (int n = 0; n < 8; ++n) {
          const float4 four = __ldcg(&sums[256 * n]);
          dq[4 * n] = four.x, dq[4 * n + 1] = four.y, dq[4 * n + 2] = four.z, dq[4 * n + 3] = four.w;
        }
      }
      pin(dq);

      // Products 4 and 5. dq goes first, so that it can leave while dk runs.
      shared.ds_is_ready.wait(parity);
      begin_wgmmas();
#pragma unroll
      for (int slice = 0; slice < tile_keys / 16; ++slice)
        wgmma<T, true, true>(dq, shared.ds.columns(dq_row, slice), keys.k.columns(dq_column, slice));
      commit_wgmmas();
      start_product<T>(dk, ds, stage.q, true);
      wait_for_wgmmas<1>();
      pin(dq);

      shared.may_add.wait(parity);
      if (is_last) {
        p.store(shared, row, dq, p.options.scale, p.dq, dq_corner);
      } else if (turn == 0) {
#pragma unroll
        for (int n = 0; n < 8; ++n) sums[256 * n] = four_of(dq, n);
      } else {
#pragma unroll
        for (int n = 0; n < 8; ++n) simt::add_atomically(&sums[256 * n], four_of(dq, n));
      }
      __syncwarp();
      if (is_first_lane) shared.has_added.arrive();
      wait_for_wgmmas<0>();
      pin(dk), pin(dv);
      shared.queries.release(j);
    }

    Corner to{work.at.b, work.at.h, work.at.token + row};
    shared.keys.release(i);
#pragma unroll
    for (; to.column < width; to.column += 64) {
      p.store(shared, row, dk + to.column / 2, p.options.scale, p.dk, to);
      p.store(shared, row, dv + to.column / 2, 1, p.dv, to);
    }
  }
  wait_for_stores<0>();
}
// [kernel]

/// A block adds up dk and dv over all the heads that share them, unless its work would then be so large a
/// share of an SM's that others end up idle.
int splits_of_group(const AttentionBackward& p, double longest_per_head, double steps_per_sm) {
  int splits = 1;
  while (splits < p.group() && (p.group() % splits != 0 || longest_per_head * p.group() / splits > 0.45 * steps_per_sm))
    ++splits;
  return splits;
}

/// `gradient` itself, or room for its partial sums.
template <class T>
Tensor in_parts(const Tensor& gradient, int splits, Schedule& schedule) {
  if (splits == 1) return gradient;
  const Shape shape{gradient.shape[0], gradient.shape[1] * splits, gradient.shape[2], gradient.shape[3]};
  return {
      gradient.type, shape, {shape.elements(1), shape.elements(2), shape[3], 1}, schedule.take<T>(shape.elements())};
}

template <class Problem, class T = typename Problem::Element>
void schedule_in_turn_as(const AttentionBackward& p, Schedule& schedule) {
  const Context& context = schedule.context;
  const int sms = context.device.multiprocessors;
  const int query_tiles = simt::divide_up(p.queries(), Problem::rows), entries = p.B() * p.H() * query_tiles;
  const typename Problem::Arrays arrays{schedule.take<RowTerms<Problem::rows>>(entries),
                                        schedule.take<float4>(p.keys() > tile_keys ? entries * std::int64_t{2048} : 0),
                                        schedule.take<int>(entries + 1)};
  const double steps = entries * std::ceil(reach_of(p, Problem::rows).mean / tile_keys);
  const double longest = p.window > 0 ? std::min(query_tiles, p.window / Problem::rows + 3) : query_tiles;
  const int splits = splits_of_group(p, longest, steps / sms);
  AttentionBackward split = p;
  split.dk = in_parts<T>(p.dk, splits, schedule);
  split.dv = in_parts<T>(p.dv, splits, schedule);
  const int heads = p.B() * split.dk.shape[1], key_tiles = simt::divide_up(p.keys(), tile_keys);
  const int blocks = std::min(heads * key_tiles, sms);

  // [section]
  // A head's next tile of keys leaves the queue a section's heads later, which should be two steps later, or
  // a twelfth of a long tile's. Under a causal mask the last section must also have enough short tiles to fill in
  // beside its long ones.
  const double for_a_lead = blocks * std::max(2 * heads * key_tiles / steps, 1.0 / 12);
  const double for_balance = p.causal == Causal::none ? 1 : 2.0 * blocks / key_tiles;
  const int sections = std::max(static_cast<int>(heads / std::max({for_a_lead, for_balance, 1.0})), 1);
  // [section]

  schedule.add(10 + 2.6 * std::max(steps / blocks, longest * p.group() / splits), [&] {
    const Problem problem(split, arrays, simt::divide_up(heads, sections));
    simt::launch_dependent(prepare_rows_kernel<T, Problem::width>, entries, 256, 0, context.stream, problem.options,
                           arrays, query_tiles, HeadView<const T>(p.y), HeadView<const T>(p.dy),
                           HeadView<const float>(p.lse), HeadView<T>(p.dq));
    simt::launch_dependent(in_turn_kernel<Problem>, blocks, Problem::threads, sizeof(typename Problem::Shared),
                           context.stream, problem);
    if (splits == 1) return;
    simt::launch_dependent(add_heads_kernel<T>, dim3(heads / splits * simt::divide_up(p.keys(), 16), 2), 256, 0,
                           context.stream, SplitGradient<T>{p.dk, split.dk, p.width()},
                           SplitGradient<T>{p.dv, split.dv, p.value_width()}, splits, p.k.shape[1], p.keys());
  });
  gemm::keep_wgmma_for_hopper(schedule);
}

void schedule_in_turn(const AttentionBackward& p, Schedule& schedule) {
  with_variant(
      p, [&]<class T, int Width, bool Extras>() { schedule_in_turn_as<Backward<T, Width, Extras>>(p, schedule); });
}

Support in_turn_applies(const AttentionBackward& p, const Context& context) {
  if (is_given(p.dbias)) return decline("it has no gradient of the bias");
  const double tokens = std::max<double>(most_queries_of_a_key(p), longest_reach(p));
  return first_objection(
      {suits_hopper(p, context, {p.y, p.dy, p.dq, p.dk, p.dv}), sum_of_tokens_is_short(p, tokens, true)});
}

}  // namespace

Rungs in_turn_rungs() {
  return {make_rung<AttentionBackward>(
      {"in_turn", "blocks add to dq in a fixed order, and the last one rounds it", 0, true}, in_turn_applies,
      schedule_in_turn)};
}

}  // namespace tierdnn::tier2::attention::sm90
