/// @file
/// Attention on Hopper, rung 4: a maximum that may be out of date.
///
/// @par Bottleneck
/// A step of rung 3 is one chain: the maximum, two shuffles, the exponentials, and the rescaling. Only the exponentials
/// are work that the result needs, and they are under half of it.
/// @par Idea
/// A softmax may subtract any number, as long as nothing overflows and the largest term does not vanish. The maximum
/// of earlier tiles nearly always serves. So try that, with no maximum and no rescaling, and look at the sum
/// afterwards. If it is too large the scores are still there, and the step is done again in full. The exponentials go
/// straight to the fragments, so the product with v must have ended: this builds on rung 2.
/// @par Applies when
/// Half or bfloat16 on compute capability 9.0, with heads up to 128 wide that TMA can load, and no bias or dropout.
/// @par Numerics and ceiling
/// Deterministic. A row's largest probability is no longer exactly 1, so it is rounded like the others. The loop is
/// near the tensor cores' limit, but a block's start and end overlap with nothing.
#include "tier2_optimized_cuda/attention/sm90/forward.cuh"
#include "tier2_optimized_cuda/attention/sm90/turns.cuh"

namespace tierdnn::tier2::attention::sm90 {
namespace {

// [kernel]
template <class T, class Problem = Forward<T, 128>>
__global__ void __launch_bounds__(Problem::threads, 1) stale_max_kernel(const __grid_constant__ Problem p) {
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
  bool is_settled = softmax.is_settled(p.options.unit);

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
    if (is_settled && softmax.try_stale_maxima<T>(scores, p.options.unit, probabilities)) continue;
    softmax.update(scores, p.options.unit, rescale);
    scale_rows(acc, rescale);
    to_fragments<T>(probabilities, scores);
    is_settled = softmax.is_settled(p.options.unit);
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

void run_stale_max(const AttentionForward& p, const Context& context) {
  if (p.q.type == CUDNN_DATA_HALF) return launch_lower_rung<Half>(stale_max_kernel<Half>, p, context);
  launch_lower_rung<BFloat16>(stale_max_kernel<BFloat16>, p, context);
}

}  // namespace

Rungs stale_max_rungs() {
  return {make_rung<AttentionForward>(
      {"stale_max", "a row's maximum is found again only when an exponential overflows", 0, true}, lower_rung_applies,
      run_stale_max)};
}

}  // namespace tierdnn::tier2::attention::sm90
