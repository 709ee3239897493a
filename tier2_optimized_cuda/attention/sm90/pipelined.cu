/// @file
/// Attention on Hopper, rung 3: software pipelining within a warpgroup.
///
/// @par Bottleneck
/// In rung 2 a consumer waits for both of its products, although the softmax needs only the first.
/// @par Idea
/// Wait for the scores alone, and start on their softmax while the product with v is still running. The price is
/// registers: the new scores and the old probabilities are now in use together.
/// @par Applies when
/// Half or bfloat16 on compute capability 9.0, with heads up to 128 wide that TMA can load, and no bias or dropout.
/// @par Numerics and ceiling
/// As rung 1. A warp cannot issue a product until those before it are under way, so the overlap is short.
#include "tier2_optimized_cuda/attention/sm90/forward.cuh"
#include "tier2_optimized_cuda/attention/sm90/turns.cuh"

namespace tierdnn::tier2::attention::sm90 {
namespace {

// [kernel]
template <class T, class Problem = Forward<T, 128>>
__global__ void __launch_bounds__(Problem::threads, 1) pipelined_kernel(const __grid_constant__ Problem p) {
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
    wait_for_wgmmas<1>();  // Groups end in order, so this is the scores.
    shared.keys.release(k);

    me.adjust(scores, work, key);
    softmax.update(scores, p.options.unit, rescale);

    wait_for_wgmmas<0>();  // Only now may the accumulators and the old probabilities change.
    pin(acc);
    shared.keys.release(v);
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

void run_pipelined(const AttentionForward& p, const Context& context) {
  if (p.q.type == CUDNN_DATA_HALF) return launch_lower_rung<Half>(pipelined_kernel<Half>, p, context);
  launch_lower_rung<BFloat16>(pipelined_kernel<BFloat16>, p, context);
}

}  // namespace

Rungs pipelined_rungs() {
  return {make_rung<AttentionForward>(
      {"pipelined", "a warpgroup's softmax also runs during its own product with v", 0, true}, lower_rung_applies,
      run_pipelined)};
}

}  // namespace tierdnn::tier2::attention::sm90
