/// @file
/// The CTC loss with a block for each sequence and a thread for each state: the rung `thread_per_state`. Builds on
/// tier 1.
///
/// @par Bottleneck
/// Tier 1 walks through a whole lattice with one thread.
/// @par Idea
/// A frame's states depend only on the frame before. So a block takes them side by side, with a barrier after each
/// frame. Alpha and beta do not depend on each other at all, and get a block each.
/// @par Applies when
/// The type is float, half or bfloat16, and a target has no more than some ten thousand labels.
/// @par Numerics and ceiling
/// Deterministic. Each frame waits for a trip through the L2 cache, however few states it has.
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/ctc/lattice.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int most_state_threads = 1024;

// [kernel]
__global__ void __launch_bounds__(most_state_threads)
    ctc_thread_per_state_kernel(const __grid_constant__ CtcLattice lattice) {
  const int n = blockIdx.x, direction = blockIdx.y;
  const CtcSequence target = lattice.targets[n];
  const int S = target.states();
  const bool is_reversed = direction == 1;

  Probability* now = lattice.arrivals_at(n, direction, 0);
  for (int s = threadIdx.x; s < S; s += blockDim.x) now[s] = s < 2 ? Probability::one() : Probability::zero();
  __syncthreads();

  for (int step = 0; step < target.frames; ++step) {
    const float* emissions = lattice.emissions_at(n, is_reversed ? target.frames - 1 - step : step);
    const auto from = [&](int s) {
      const int j = (is_reversed ? S - 1 - s : s) / 2;
      return now[s] * Probability::from_log2(emissions[s % 2 == 0 ? 0 : j + 1]);
    };
    Probability* next = lattice.arrivals_at(n, direction, step + 1);
    for (int s = threadIdx.x; s < S; s += blockDim.x) {
      const bool can_skip = target.can_skip_to(is_reversed ? S + 1 - s : s);
      const Probability stay = from(s), one_back = from(max(s - 1, 0)), two_back = from(max(s - 2, 0));
      const Probability others = can_skip ? one_back + two_back : one_back;
      next[s] = (s > 0 ? stay + others : stay).normalised();
    }
    now = next;
    __syncthreads();  // The frame is whole.
  }
  if (threadIdx.x == 0 && !is_reversed) lattice.finish(n, now[S - 1]);
}
// [kernel]

void schedule_states(const CtcLoss& p, Schedule& steps) {
  const CtcLattice lattice = take_lattice(p, true, steps);
  simt::Stream stream = steps.context.stream;
  steps.add(Schedule::no_estimate, [&] {
    const int threads = std::min(round_up(2 * p.longest + 1, simt::warp_size), most_state_threads);
    gather_emissions(p, lattice, stream);
    simt::launch(ctc_thread_per_state_kernel, dim3(p.N(), lattice.directions), threads, 0, stream, lattice);
    scatter_gradient(p, lattice, stream);
  });
}

}  // namespace

Rungs ctc_thread_per_state_rungs() {
  return {
      make_rung<CtcLoss>({"thread_per_state", "a block for each sequence and direction, and a barrier for each frame"},
                         fits_lattice, schedule_states)};
}

}  // namespace tierdnn::tier2
