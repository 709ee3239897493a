/// @file
/// Attention on Hopper, rung 2: ping-pong, as in FlashAttention-3.
///
/// @par Bottleneck
/// An SM does 2,048 multiply-adds in a cycle, but only 16 exponentials. At width 128 a softmax so takes at least half
/// as long as its two products, and in rung 1 the tensor cores are idle whenever both consumers are in theirs.
/// @par Idea
/// Make the consumers take turns. In its turn one issues all the products that it has, and then does its softmax while
/// the other's run. For a turn to hold two products, the loop is rotated: this step's scores go with the last step's
/// values.
/// @par Applies when
/// Half or bfloat16 on compute capability 9.0, with heads up to 128 wide that TMA can load, and no bias or dropout.
/// @par Numerics and ceiling
/// As rung 1. The tensor cores are kept busy only if a softmax is shorter than the other consumer's products.
#include "tier2_optimized_cuda/attention/sm90/forward.cuh"
#include "tier2_optimized_cuda/attention/sm90/turns.cuh"

namespace tierdnn::tier2::attention::sm90 {
namespace {

// [kernel]
template <class T, class Problem = Forward<T, 128>>
__global__ void __launch_bounds__(Problem::threads, 1) ping_pong_kernel(const __grid_constant__ Problem p) {
  auto& shared = p.set_up();
  const int warp = uniform(threadIdx.x / 32);
  if (warp < 4) {
    give_registers_back<Problem::producer_registers>();
    if (warp == 0) typename Problem::Producer{p, shared}.load(p.locate(blockIdx.x));
    return;
  }

  take_registers<Problem::consumer_registers>();
  const int consumer = warp / 4 - 1;
  typename Problem::Consumer me{p, shared, 16 * (warp - 4)};
  const auto& queries = shared.queries.stages[me.take_queries()];
  const Work work = shared.queries.notes[0];
  OnlineSoftmax softmax;
  float scores[tile_keys / 2], acc[Problem::width / 2] = {}, rescale[2];
  unsigned probabilities[tile_keys / 16][4];
  const Turns<Problem::consumers> turns(consumer);
  const auto start_scores = [&] {
    const int k = shared.keys.take(me.at_keys);
    turns.wait();
    start_product<T>(scores, queries, 64 * consumer, shared.keys.stages[k]);
    return k;
  };

  int key = work.keys.first, k = start_scores();
  turns.pass();
  wait_for_wgmmas<0>();
  shared.keys.release(k);
  me.adjust(scores, work, key);
  softmax.update(scores, p.options.unit, rescale);
  to_fragments<T>(probabilities, scores);

  // A turn holds this step's scores, and the values of the step before.
  for (key += tile_keys; key < work.keys.end; key += tile_keys) {
    const int v = shared.keys.take(me.at_keys);
    k = start_scores();
    start_product<T>(acc, probabilities, shared.keys.stages[v], true);
    turns.pass();
    wait_for_wgmmas<0>();
    pin(acc);
    shared.keys.release(k);
    shared.keys.release(v);

    me.adjust(scores, work, key);
    softmax.update(scores, p.options.unit, rescale);
    scale_rows(acc, rescale);
    to_fragments<T>(probabilities, scores);
  }

  start_product<T>(acc, probabilities, shared.keys.stages[shared.keys.take(me.at_keys)], true);
  turns.finish();
  wait_for_wgmmas<0>();
  pin(acc);
  me.finish(softmax, work, rescale);
  me.store(acc, rescale, 0);
  wait_for_stores<0>();
}
// [kernel]

void run_ping_pong(const AttentionForward& p, const Context& context) {
  if (p.q.type == CUDNN_DATA_HALF) return launch_lower_rung<Half>(ping_pong_kernel<Half>, p, context);
  launch_lower_rung<BFloat16>(ping_pong_kernel<BFloat16>, p, context);
}

}  // namespace

Rungs ping_pong_rungs() {
  return {
      make_rung<AttentionForward>({"ping_pong", "one warpgroup's softmax runs during the other's products", 0, true},
                                  lower_rung_applies, run_ping_pong)};
}

}  // namespace tierdnn::tier2::attention::sm90
