/// @file
/// Attention on Hopper, rung 5: persistent blocks, which take the longest tiles first.
///
/// @par Bottleneck
/// One block fills an SM. In rung 4 it starts by waiting for its first loads, and ends by storing its result, with the
/// tensor cores idle. At 1,024 causal tokens it has fewer than five steps between the two.
/// @par Idea
/// Launch one block for each SM, and let its loop run on from tile to tile. The first scores of one tile then share a
/// turn with the last values of the one before, and the loads never pause. Tiles differ in length, so a block takes
/// the next one from a queue, in which the long ones come first.
/// @par Applies when
/// Half or bfloat16 on compute capability 9.0, with heads up to 128 wide that TMA can load. The workspace holds the
/// queue's counter.
/// @par Numerics and ceiling
/// As rung 4, whichever block gets a tile. Tiles of 128 x 128 scores waste work at an edge and on the diagonal.
#include "tier2_optimized_cuda/attention/sm90/forward.cuh"
#include "tier2_optimized_cuda/attention/sm90/turns.cuh"

namespace tierdnn::tier2::attention::sm90 {
namespace {

// [queue]
/// The tile that this block takes after `index`. With no counter the rounds go to and fro, so that the block which got
/// the shortest tile of one round gets the longest of the next.
__device__ int next_tile(int index, int* counter) {
  const int blocks = gridDim.x;
  if (!counter) return (index / blocks + 1) * 2 * blocks - 1 - index;
  return blocks + uniform(threadIdx.x == 0 ? atomicAdd(counter, 1) : 0);
}
// [queue]

__global__ void clear_counter_kernel(int* counter) {
  simt::wait_for_previous_kernel();
  *counter = 0;
}

// [kernel]
template <class Problem, class T = typename Problem::Element>
__global__ void __launch_bounds__(Problem::threads, 1)
    persistent_kernel(const __grid_constant__ Problem p, int* counter) {
  auto& shared = p.set_up();
  const int warp = uniform(threadIdx.x / 32);
  if (warp < 4) {
    give_registers_back<Problem::producer_registers>();
    if (warp > 0) return;
    typename Problem::Producer producer{p, shared};
    for (int index = blockIdx.x; index < p.order.count(); index = next_tile(index, counter))
      producer.load(p.locate(index));
    return producer.finish();
  }

  take_registers<Problem::consumer_registers>();
  const int consumer = warp / 4 - 1;
  typename Problem::Consumer me{p, shared, 16 * (warp - 4)};
  const Turns<Problem::consumers> turns(consumer);
  OnlineSoftmax softmax;
  float scores[tile_keys / 2], acc[Problem::width / 2] = {}, rescale[2];
  unsigned probabilities[tile_keys / 16][4];
  int q = me.take_queries(), last_q = 0;  // The stages with this tile's queries, and with the last tile's.
  const auto work = [&]() -> const Work& { return shared.queries.notes[q]; };
  const auto start_scores = [&] {
    const int k = shared.keys.take(me.at_keys);
    turns.wait();
    start_product<T>(scores, shared.queries.stages[q], 64 * consumer, shared.keys.stages[k]);
    return k;
  };

  int key = uniform(work().keys.first), end = uniform(work().keys.end), k = start_scores();
  turns.pass();
  wait_for_wgmmas<0>();
  shared.keys.release(k);
  me.adjust(scores, work(), key);
  softmax.update(scores, p.options.unit, rescale);
  to_fragments<T>(probabilities, scores);
  bool is_settled = softmax.is_settled(p.options.unit), has_sums = false;

  for (bool new_tile = false;; has_sums = !new_tile) {
    if constexpr (Problem::has_extras) me.drop(probabilities, work(), key);
    if (new_tile) {  // The last tile's result has had a softmax's time to leave its stage.
      wait_for_stores<0>();
      shared.queries.release(last_q);
    }
    key += tile_keys;
    new_tile = key >= end;
    if (new_tile) {
      last_q = q;
      q = me.take_queries();
      key = uniform(work().keys.first), end = uniform(work().keys.end);
    }
    const int v = shared.keys.take(me.at_keys);
    if (end == 0) {  // The queue is empty.
      start_product<T>(acc, probabilities, shared.keys.stages[v], has_sums);
      break;
    }
    k = start_scores();
    start_product<T>(acc, probabilities, shared.keys.stages[v], has_sums);
    turns.pass();
    if (new_tile) me.finish(softmax, shared.queries.notes[last_q], rescale);
    wait_for_wgmmas<0>();
    pin(acc);
    shared.keys.release(k);
    shared.keys.release(v);

    me.adjust(scores, work(), key);
    if (new_tile) {
      me.store(acc, rescale, last_q);
      softmax = {};
    } else if (is_settled && softmax.try_stale_maxima<T>(scores, p.options.unit, probabilities)) {
      continue;
    }
    softmax.update(scores, p.options.unit, rescale);
    if (!new_tile) scale_rows(acc, rescale);
    to_fragments<T>(probabilities, scores);
    is_settled = softmax.is_settled(p.options.unit);
  }

  turns.finish();
  me.finish(softmax, shared.queries.notes[last_q], rescale);
  wait_for_wgmmas<0>();
  pin(acc);
  me.store(acc, rescale, last_q);
  wait_for_stores<0>();
}
// [kernel]

template <class Problem>
int count_tiles(const AttentionForward& p) {
  return p.B() * p.H() * simt::divide_up(p.queries(), Problem::rows);
}

/// From the steps that the busiest block takes. Their times are an H100's.
template <class Problem>
double persistent_microseconds(const AttentionForward& p, const Context& context) {
  const Reach keys = reach_of(p, Problem::rows);
  const double rounds = 1.0 * count_tiles<Problem>(p) / context.device.multiprocessors;
  const double longest = std::ceil(keys.longest / tile_keys);
  const double mean =
      keys.mean / tile_keys + (Problem::rows % tile_keys == 0 ? 0 : 0.5);  // The diagonal cuts more tiles.
  const double steps = p.causal == Causal::none ? longest * std::ceil(rounds) : std::max(longest, mean * rounds);
  return 5 + steps * (Problem::width > 64 ? 1.5 : Problem::consumers == 2 ? 1.3 : 1.6);
}

template <class Problem>
void schedule_persistent_as(const AttentionForward& p, Schedule& schedule) {
  const Context& context = schedule.context;
  const int tiles = count_tiles<Problem>(p), blocks = std::min(tiles, context.device.multiprocessors);
  const bool lengths_differ = p.causal != Causal::none || is_given(p.key_lengths) || is_given(p.query_lengths);
  int* const counter = lengths_differ && tiles > 2 * blocks ? schedule.take<int>(1) : nullptr;
  // With no mask there is no longest tile, and one head's tiles go together.
  const int section = p.causal == Causal::none ? 1 : order_query_tiles(p, Problem::rows).section;
  schedule.add(persistent_microseconds<Problem>(p, context), [&] {
    if (counter) simt::launch_dependent(clear_counter_kernel, 1, 1, 0, context.stream, counter);
    simt::launch_dependent(persistent_kernel<Problem>, blocks, Problem::threads, Problem::shared_bytes, context.stream,
                           Problem(p, section), counter);
  });
  gemm::keep_wgmma_for_hopper(schedule);
}

/// At width 64 there are registers for a third consumer, which fills the others' waits. Its taller tile may waste more.
void schedule_persistent(const AttentionForward& p, Schedule& schedule) {
  with_variant(p, [&]<class T, int Width, bool Extras>() {
    using Two = Forward<T, Width, Extras>;
    if constexpr (Width == 64 && !Extras) {
      using Three = Forward<T, Width, Extras, 3>;
      if (persistent_microseconds<Three>(p, schedule.context) < persistent_microseconds<Two>(p, schedule.context))
        return schedule_persistent_as<Three>(p, schedule);
    }
    schedule_persistent_as<Two>(p, schedule);
  });
}

}  // namespace

Rungs persistent_rungs() {
  return {make_rung<AttentionForward>({"persistent", "blocks run on from tile to tile, the longest first", 0, true},
                                      forward_applies, schedule_persistent)};
}

}  // namespace tierdnn::tier2::attention::sm90
