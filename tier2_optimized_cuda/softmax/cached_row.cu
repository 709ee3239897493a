/// @file
/// Softmax with the row cached in shared memory: the rung `on_chip`. Builds on vectorised.cu.
///
/// @par Bottleneck
/// The second pass reads the row again, and by then the start of a long row has left the caches. If all of it has,
/// three crossings of the bus, where two would do, allow two thirds of a copy's speed.
/// @par Idea
/// Each thread stores the vectors that it loads in shared memory, and the second pass takes them from there. The
/// host's RowPlan says how many fit, and only the rest are read again.
/// @par Applies when
/// No thread has so many scores that its sum drifts. Where a stride or a pointer rules vectors out, they hold one
/// element.
/// @par Numerics and ceiling
/// Deterministic. A row that fits crosses the bus once each way.
#include "tier2_optimized_cuda/common/online_softmax.cuh"
#include "tier2_optimized_cuda/common/row_combine.cuh"
#include "tier2_optimized_cuda/softmax/rows.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
/// A vector is `Width` neighbours in memory. Usually they are all of one row, and `Rows` is 1. If neighbours belong to
/// different rows, `Rows` is `Width` and a thread has that many rows.
/// The threads of a row take its vectors in turn: of n threads, thread t has vector t at step 0, t + n at step 1, and
/// so on, while it `has` one. `me.offsets(step)` says where that is, in x and in y. `softmax` is online.cu's rule:
/// `reduce` takes scores into a State, `finalize` turns a row's into its Statistics, and `apply` gives an output.
template <class T, int Width, int Rows>
__global__ void __launch_bounds__(tuning::resident_threads(Rows, /*outputs=*/1), 1)
    softmax_cached_row_kernel(const __grid_constant__ OnlineSoftmax<T> softmax,
                              const __grid_constant__ RowLayout layout, const T* x, T* y, BlendFor<T> blend) {
  constexpr int batch = tuning::steps_in_flight(Width, Rows, /*inputs=*/1, /*outputs=*/1);  // 4, or 8.
  const RowThread<Width, Rows> me(layout);
  // Neighbouring threads have neighbouring places, so no banks conflict. Each is private, so it needs no barrier.
  auto* cache = simt::dynamic_shared<Vector<T, Width>>();
  const auto cached = [&](int step) -> auto& { return cache[step * me.block.threads + me.block.thread]; };
  const RowShared<OnlineSoftmax<T>> shared(cache + layout.cached_steps * me.block.threads, me.block);
  simt::wait_for_previous_kernel();  // This launch may start before the stream's last kernel has ended.

  // First pass: the maximum and the sum of a thread's own scores. It starts a batch of loads before it uses any.
  typename OnlineSoftmax<T>::State states[Rows];
  for (auto& state : states) state = softmax.identity();
  for (int first = 0; first < layout.steps; first += batch) {
    Vector<T, Width> loaded[batch]{};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (me.has(first + i)) loaded[i] = Vector<T, Width>::load(x + me.offsets(first + i)[softmax_x]);
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (!me.has(first + i)) break;
      if (first + i < layout.cached_steps) cached(first + i) = loaded[i];
      const Reals<T, Width> scores = widened(loaded[i]);
#pragma unroll
      for (int r = 0; r < Rows; ++r) softmax.reduce(states[r], me.elements_of(r, scores));
    }
  }

  // One thread for each row gets the total, and hands it to the others. Rows count from the block's first.
  const auto total = combine_threads(softmax, me, states, shared.warp_states);
  if (total.is_mine) shared.statistics[total.row] = softmax.finalize(total.state);
  __syncthreads();
  if (!me.has(0)) return;
  typename OnlineSoftmax<T>::Statistics rows[Rows];
  for (int r = 0; r < Rows; ++r) rows[r] = shared.statistics[me.row + r];

  // Second pass: the outputs. It goes backwards, since what was read last is the likeliest to be in the L2 cache.
  for (int first = (layout.steps - 1) / batch * batch; first >= 0; first -= batch) {
    Vector<T, Width> loaded[batch]{};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (!me.has(first + i)) continue;
      if (first + i < layout.cached_steps) {
        loaded[i] = cached(first + i);
      } else {
        loaded[i] = Vector<T, Width>::load(x + me.offsets(first + i)[softmax_x]);
      }
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (!me.has(first + i)) continue;
      Reals<T, Width> values = widened(loaded[i]);
#pragma unroll
      for (int e = 0; e < Width; ++e) values[e] = softmax.apply(rows[e % Rows], values[e]);
      blend.store(y + me.offsets(first + i)[softmax_y], values);
    }
  }
}
// [kernel]

constexpr RowStrategy strategy = RowStrategy::cached;

Support applies(const SoftmaxForward& p, const Context& context) {
  return RowPlan(softmax_rows(p), strategy, context.device).support;
}

void schedule(const SoftmaxForward& p, Schedule& steps) {
  const RowProblem rows = softmax_rows(p);
  const RowPlan plan(rows, strategy, steps.context.device);
  steps.add(plan.microseconds, [&] {
    with_any_vector_shape(plan, [&]<class T, int Width, int Rows>() {
      launch_rows(plan, steps.context.stream, softmax_cached_row_kernel<T, Width, Rows>, OnlineSoftmax<T>(p.algorithm),
                  RowLayout(rows, plan), static_cast<const T*>(p.x.data), static_cast<T*>(p.y.data),
                  BlendFor<T>(p.blend));
    });
  });
}

}  // namespace

Rungs softmax_cached_row_rungs() { return {make_rung<SoftmaxForward>(info_of(strategy), applies, schedule)}; }

}  // namespace tierdnn::tier2
