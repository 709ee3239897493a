/// @file
/// Attention on Hopper, rung 1: FlashAttention's loop, with TMA and `wgmma`.
///
/// @par Bottleneck
/// With `mma.sync`, every warp reads all of k and v from shared memory into its own registers, and spends instructions
/// on that, on addresses and on copies. The softmax needs those same issue slots.
/// @par Idea
/// The GEMM's warp specialisation. A producer warp has TMA fill a ring with tiles of keys and values. Two consumer
/// warpgroups own 64 queries each, and `wgmma` reads the tiles in place. The probabilities never leave the registers,
/// from which `wgmma` can take its first operand. The producer needs few registers, and gives its own to them.
/// @par Applies when
/// Half or bfloat16 on compute capability 9.0, with heads up to 128 wide that TMA can load, and no bias or dropout.
/// @par Numerics and ceiling
/// Deterministic. The probabilities are rounded to 16 bits. A consumer multiplies nothing during its softmax, and
/// nothing stops both from being there at once.
#include "tier2_optimized_cuda/attention/sm90/forward.cuh"

namespace tierdnn::tier2::attention::sm90 {
namespace {

// [kernel]
template <class T, class Problem = Forward<T, 128>>
__global__ void __launch_bounds__(Problem::threads, 1) warp_specialized_kernel(const __grid_constant__ Problem p) {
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

  for (int key = work.keys.first; key < work.keys.end; key += tile_keys) {
    const int k = shared.keys.take(me.at_keys);
    start_product<T>(scores, queries, 64 * consumer, shared.keys.stages[k]);
    wait_for_wgmmas<0>();
    shared.keys.release(k);

    me.adjust(scores, work, key);
    softmax.update(scores, p.options.unit, rescale);
    scale_rows(acc, rescale);
    to_fragments<T>(probabilities, scores);

    const int v = shared.keys.take(me.at_keys);
    start_product<T>(acc, probabilities, shared.keys.stages[v], true);
    wait_for_wgmmas<0>();
    pin(acc);
    shared.keys.release(v);
  }
  pin(acc);
  me.finish(softmax, work, rescale);
  me.store(acc, rescale, 0);
  wait_for_stores<0>();
}
// [kernel]

void run_warp_specialized(const AttentionForward& p, const Context& context) {
  if (p.q.type == CUDNN_DATA_HALF) return launch_lower_rung<Half>(warp_specialized_kernel<Half>, p, context);
  launch_lower_rung<BFloat16>(warp_specialized_kernel<BFloat16>, p, context);
}

}  // namespace

Rungs warp_specialized_rungs() {
  return {make_rung<AttentionForward>(
      {"warp_specialized", "TMA feeds a ring of keys and values, and wgmma multiplies them where they lie", 0, true},
      lower_rung_applies, run_warp_specialized)};
}

}  // namespace tierdnn::tier2::attention::sm90
