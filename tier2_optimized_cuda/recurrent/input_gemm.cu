/// @file
/// Recurrent networks as matrix products, with the input's products for all steps in one.
///
/// @par Bottleneck
/// A tier 1 thread walks a row of weights alone, so its loads are scattered and each serves one multiply-add.
/// @par Idea
/// Only R h has to wait for the step before. W x for all steps is one large product, and so are the gradients for x
/// and for each matrix. That leaves, for each step, one small product and one kernel for all the gates' arithmetic.
/// @par Applies when
/// Always.
/// @par Numerics and ceiling
/// Deterministic. A step is two launches, or four with a projection, and a small batch cannot fill their time.
#include "tier2_optimized_cuda/recurrent/layers.cuh"

namespace tierdnn::tier2 {
namespace {

using namespace recurrent;
using recurrent::Pass;  // Not the convolutions'.
using simt::global_thread_count;
using simt::global_thread_index;

// [forward]
template <class T>
__global__ void gates_kernel(std::int64_t count, math::Cell<T> cell, Sequences batch, Sweep<T> sweep, int t,
                             Table<Accumulator<T>> Rh) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / cell.H, j = i % cell.H;
    cell.advance(sweep, batch.live(t, n), t, n, j, input_products(cell, sweep, t, n, j),
                 cell.gather(&Rh(n, 0), Rh.columns, j));
  }
}

template <class T>
__global__ void keep_projection_kernel(std::int64_t count, Sequences batch, Sweep<T> sweep, int t,
                                       Table<Accumulator<T>> projected) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / sweep.h.width, j = i % sweep.h.width;
    sweep.h(sweep.after(t), n, j) = batch.live(t, n) ? narrow<T>(projected(n, j)) : sweep.h(sweep.before(t), n, j);
  }
}

template <class T>
void forward(const Pass<T>& pass, Layer<T> layer) {
  const Table<Accumulator<T>> product{pass.spaces.product, pass.batch.N, pass.net.gates() * pass.net.H};
  for (const Sweep<T>& sweep : layer) {
    for (int s = 0; s < sweep.steps; ++s) {
      const int t = sweep.time(s);
      multiply(pass, product, Store::set, sweep.h.steps(sweep.before(t)), Factor(sweep.w.R).transposed());
      pass.for_each(pass.per_step(pass.net.H), gates_kernel<T>, math::Cell<T>(pass.net), pass.batch, sweep, t, product);
      if (!sweep.m) continue;
      multiply(pass, product, Store::set, sweep.m.steps(t), Factor(sweep.w.projection).transposed());
      pass.for_each(pass.per_step(pass.net.P), keep_projection_kernel<T>, pass.batch, sweep, t, product);
    }
  }
}
// [forward]

template <class T>
__global__ void projection_gradient_kernel(std::int64_t count, Sequences batch, Sweep<T> sweep, int t) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / sweep.h.width;
    math::Cell<T>::retreat_to_projection(sweep, batch.live(t, n), t, n, i % sweep.h.width);
  }
}

template <class T>
__global__ void gate_gradients_kernel(std::int64_t count, math::Cell<T> cell, Sequences batch, Sweep<T> sweep, int t,
                                      Table<Accumulator<T>> dm) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / cell.H, j = i % cell.H;
    cell.retreat(sweep, batch.live(t, n), t, n, j, sweep.m ? dm(n, j) : sweep.dh(n, j) + sweep.dy(t, n, j));
  }
}

template <class T>
void backward(const Pass<T>& pass, Layer<T> layer) {
  const Table<Accumulator<T>> dm{pass.spaces.product, pass.batch.N, pass.net.H};
  for (const Sweep<T>& sweep : layer) {
    for (int s = sweep.steps - 1; s >= 0; --s) {
      const int t = sweep.time(s);
      if (sweep.m) {
        pass.for_each(pass.per_step(pass.net.P), projection_gradient_kernel<T>, pass.batch, sweep, t);
        multiply(pass, dm, Store::set, sweep.dp.steps(t), sweep.w.projection);
      }
      pass.for_each(pass.per_step(pass.net.H), gate_gradients_kernel<T>, math::Cell<T>(pass.net), pass.batch, sweep, t,
                    dm);
      if (s > 0) multiply(pass, sweep.dh, Store::add, sweep.db.steps(t), sweep.w.R);
    }
  }
}

template <class T>
__global__ void ones_kernel(std::int64_t count, T* ones) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) ones[i] = narrow<T>(1.0F);
}

template <class T>
__global__ void blend_kernel(std::int64_t count, const Accumulator<T>* sums, T* dw, Blend blend) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) blend.store(dw[i], sums[i]);
}

// [weights]
/// With a row for each step of each sequence, a sum over all steps is a matrix product's inner sum.
template <class T>
void backward_weights(const RecurrentBackwardWeights& p, const Pass<T>& pass) {
  using Real = Accumulator<T>;
  const Series<T> ones{pass.spaces.ones, p.batch.N, 1};
  pass.for_each(pass.all_steps(1), ones_kernel<T>, ones.data);

  const WeightSpace<Real> sums(p.net, pass.spaces.weight_scratch);
  pass.for_each_parameter(sums, [&](Table<Real> sum, Series<T> d, Series<T> input) {
    const int steps = p.batch.steps;
    multiply(pass, sum, Store::set, Factor(d.steps(0, steps)).transposed(), (input ? input : ones).steps(0, steps));
  });
  pass.for_each(sums.elements, blend_kernel<T>, pass.spaces.weight_scratch, static_cast<T*>(p.w.data), p.blend);
}
// [weights]

template <class Problem>
double cost(const Problem& p, const Context&) {
  const bool tf32 = p.net.type == CUDNN_DATA_FLOAT && p.net.math != CUDNN_FMA_MATH;
  const double multiply_adds_per_microsecond = size_of(p.net.type) == 2 ? 200e6 : tf32 ? 80e6 : 18e6;
  const double multiply_adds = 1.0 * p.batch.N * p.net.gates() * p.net.H * p.net.P;
  return (10 + multiply_adds / multiply_adds_per_microsecond) * p.batch.steps * p.net.sweeps();
}

void run(const RecurrentForward& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { forward_layers<T>(p, context, forward<T>); });
}

void run(const RecurrentBackwardData& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward_layers<T>(p, context, backward<T>); });
}

void run(const RecurrentBackwardWeights& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward_weights<T>(p, {p, context}); });
}

template <class Problem>
Rung rung() {
  const auto schedule = [](const Problem& p, Schedule& steps) {
    steps.add(cost(p, steps.context), [&] { run(p, steps.context); });
  };
  return with_recurrent_workspace<Problem>(
      make_rung<Problem>({.name = "input_gemm",
                          .idea = "one cuBLAS product for all steps' inputs, and one for each step's state",
                          .tensor_cores = true},
                         always, schedule));
}

}  // namespace

Rungs input_gemm_rungs() {
  return {rung<RecurrentForward>(), rung<RecurrentBackwardData>(), rung<RecurrentBackwardWeights>()};
}

}  // namespace tierdnn::tier2
