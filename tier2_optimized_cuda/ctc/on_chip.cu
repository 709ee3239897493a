/// @file
/// The CTC loss with the chain of frames kept on chip: the rung `on_chip`. Builds on thread_per_state.cu.
///
/// @par Bottleneck
/// The frames form a chain, so what counts is the latency of one link. Each waits for global memory.
/// @par Idea
/// A thread keeps a label and the blank before it in registers. All that it needs from elsewhere is the label before,
/// which comes through shared memory. The emissions are asked for a batch of frames ahead, and nothing waits for a
/// store.
/// @par Applies when
/// As `thread_per_state`, for up to 1,023 labels.
/// @par Numerics and ceiling
/// Deterministic. A frame takes a barrier and two additions, and a batch needs only as many SMs as it has blocks.
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/ctc/lattice.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int most_pair_threads = 1024;

/// Frames. A fraction grows less than fivefold in each, so it too needs normalising only once in a batch.
constexpr int frames_ahead = 8;

struct alignas(16) StatePair {
  Probability blank, label;
};

struct PairEmissions {
  float blank[frames_ahead], label[frames_ahead];
};

// [kernel]
/// Thread j has states 2 j and 2 j + 1. The last has only a blank.
__global__ void __launch_bounds__(most_pair_threads) ctc_on_chip_kernel(const __grid_constant__ CtcLattice lattice) {
  __shared__ Probability labels[2][most_pair_threads];  // Used by turns, so one barrier a frame is enough.
  const int n = blockIdx.x, direction = blockIdx.y, j = threadIdx.x;
  const CtcSequence target = lattice.targets[n];
  const bool is_reversed = direction == 1, stores = lattice.directions == 2 && j <= target.length;
  const int place = is_reversed ? target.length - 1 - j : j;  // Of this thread's label, in the target.
  const bool can_skip = j < target.length && target.can_skip_to(2 * place + (is_reversed ? 3 : 1));

  const int own = j < target.length ? place + 1 : 0, stride = (is_reversed ? -1 : 1) * (lattice.longest + 1);
  const float* frame = lattice.emissions_at(n, is_reversed ? target.frames - 1 : 0);
  const auto load_batch = [&](int first) {
    PairEmissions batch{};
#pragma unroll
    for (int i = 0; i < frames_ahead; ++i, frame += stride) {
      if (first + i < target.frames) batch.blank[i] = frame[0], batch.label[i] = frame[own];
    }
    return batch;
  };

  // Before the first frame, the one path stands at the first blank.
  StatePair mine{j == 0 ? Probability::one() : Probability::zero(), Probability::zero()}, arrived{};
  auto* arrivals = reinterpret_cast<StatePair*>(lattice.arrivals_at(n, direction, 0)) + j;
  PairEmissions next = load_batch(0);
  for (int first = 0; first <= target.frames; first += frames_ahead) {
    const PairEmissions batch = next;
    next = load_batch(first + frames_ahead);
#pragma unroll
    for (int i = 0; i < frames_ahead; ++i) {
      if (first + i > target.frames) break;
      labels[i % 2][j] = mine.label;
      const StatePair emitted{Probability::from_log2(batch.blank[i]), Probability::from_log2(batch.label[i])};
      __syncthreads();
      arrived.blank = mine.blank + (j > 0 ? labels[i % 2][j - 1] : Probability::zero());
      arrived.label = mine.label + (can_skip ? arrived.blank : mine.blank);
      mine = {arrived.blank * emitted.blank, arrived.label * emitted.label};
      if (stores) *arrivals = arrived;
      arrivals += lattice.longest + 1;
    }
    mine = {mine.blank.normalised(), mine.label.normalised()};
  }
  if (j == target.length && !is_reversed) lattice.finish(n, arrived.blank);
}
// [kernel]

Support block_holds_target(const CtcLoss& p, const Context& context) {
  return p.longest < most_pair_threads ? fits_lattice(p, context) : decline("a target may have more than 1,023 labels");
}

void schedule_pairs(const CtcLoss& p, Schedule& steps) {
  const CtcLattice lattice = take_lattice(p, p.has_gradient(), steps);
  simt::Stream stream = steps.context.stream;
  steps.add(Schedule::no_estimate, [&] {
    gather_emissions(p, lattice, stream);
    // An ordinary launch spreads these few long blocks over the SMs.
    simt::launch(ctc_on_chip_kernel, dim3(p.N(), lattice.directions), round_up(p.longest + 1, simt::warp_size), 0,
                 stream, lattice);
    scatter_gradient(p, lattice, stream);
  });
}

}  // namespace

Rungs ctc_on_chip_rungs() {
  return {make_rung<CtcLoss>({"on_chip", "states in registers, and emissions loaded ahead of the chain"},
                             block_holds_target, schedule_pairs)};
}

}  // namespace tierdnn::tier2
