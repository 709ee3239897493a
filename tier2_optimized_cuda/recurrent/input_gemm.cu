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
#include "tier2_optimized_cuda/tuning/recurrent.hpp"

namespace tierdnn::tier2 {
namespace {

using namespace recurrent;
using simt::global_thread_count;
using simt::global_thread_index;

// [forward]
template <class T>
__global__ void rnn_gates_kernel(std::int64_t count, RnnCell<T> cell, Sequences batch, LayerDirection<T> dir, int t,
                                 Table<Accumulator<T>> Rh) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / cell.H, j = i % cell.H;
    cell.forward_step(dir, batch.live(t, n), t, n, j, input_products(cell, dir, t, n, j),
                      cell.gather(&Rh(n, 0), Rh.columns, j));
  }
}

template <class T>
__global__ void rnn_keep_projection_kernel(std::int64_t count, Sequences batch, LayerDirection<T> dir, int t,
                                           Table<Accumulator<T>> projected) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / dir.h.width, j = i % dir.h.width;
    dir.h(dir.after(t), n, j) = batch.live(t, n) ? narrow<T>(projected(n, j)) : dir.h(dir.before(t), n, j);
  }
}

template <class T>
void forward(const RnnPass<T>& pass, Layer<T> layer) {
  const Table<Accumulator<T>> product{pass.spaces.product, pass.batch.N, pass.net.gates() * pass.net.H};
  for (const LayerDirection<T>& dir : layer) {
    for (int s = 0; s < dir.steps; ++s) {
      const int t = dir.time(s);
      multiply(pass, product, GemmStore::set, dir.h.steps(dir.before(t)), GemmOperand(dir.w.R).transposed());
      pass.for_each(pass.per_step(pass.net.H), rnn_gates_kernel<T>, RnnCell<T>(pass.net), pass.batch, dir, t, product);
      if (!dir.m) continue;
      multiply(pass, product, GemmStore::set, dir.m.steps(t), GemmOperand(dir.w.projection).transposed());
      pass.for_each(pass.per_step(pass.net.P), rnn_keep_projection_kernel<T>, pass.batch, dir, t, product);
    }
  }
}
// [forward]

template <class T>
__global__ void rnn_projection_gradient_kernel(std::int64_t count, Sequences batch, LayerDirection<T> dir, int t) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / dir.h.width;
    RnnCell<T>::projection_backward(dir, batch.live(t, n), t, n, i % dir.h.width);
  }
}

template <class T>
__global__ void rnn_gate_gradients_kernel(std::int64_t count, RnnCell<T> cell, Sequences batch, LayerDirection<T> dir,
                                          int t, Table<Accumulator<T>> dm) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const int n = i / cell.H, j = i % cell.H;
    cell.backward_step(dir, batch.live(t, n), t, n, j, dir.m ? dm(n, j) : dir.dh(n, j) + dir.dy(t, n, j));
  }
}

template <class T>
void backward(const RnnPass<T>& pass, Layer<T> layer) {
  const Table<Accumulator<T>> dm{pass.spaces.product, pass.batch.N, pass.net.H};
  for (const LayerDirection<T>& dir : layer) {
    for (int s = dir.steps - 1; s >= 0; --s) {
      const int t = dir.time(s);
      if (dir.m) {
        pass.for_each(pass.per_step(pass.net.P), rnn_projection_gradient_kernel<T>, pass.batch, dir, t);
        multiply(pass, dm, GemmStore::set, dir.dp.steps(t), dir.w.projection);
      }
      pass.for_each(pass.per_step(pass.net.H), rnn_gate_gradients_kernel<T>, RnnCell<T>(pass.net), pass.batch, dir, t,
                    dm);
      if (s > 0) multiply(pass, dir.dh, GemmStore::add, dir.db.steps(t), dir.w.R);
    }
  }
}

template <class T>
__global__ void rnn_ones_kernel(std::int64_t count, T* ones) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) ones[i] = narrow<T>(1.0F);
}

template <class T>
__global__ void rnn_blend_kernel(std::int64_t count, const Accumulator<T>* sums, T* dw, Blend blend) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) blend.store(dw[i], sums[i]);
}

// [weights]
/// With a row for each step of each sequence, a sum over all steps is a matrix product's inner sum.
template <class T>
void backward_weights(const RecurrentBackwardWeights& p, const RnnPass<T>& pass) {
  using Real = Accumulator<T>;
  const Series<T> ones{pass.spaces.ones, p.batch.N, 1};
  pass.for_each(pass.all_steps(1), rnn_ones_kernel<T>, ones.data);

  const WeightSpace<Real> sums(p.net, pass.spaces.weight_scratch);
  pass.for_each_parameter(sums, [&](Table<Real> sum, Series<T> d, Series<T> input) {
    const int steps = p.batch.steps;
    multiply(pass, sum, GemmStore::set, GemmOperand(d.steps(0, steps)).transposed(),
             (input ? input : ones).steps(0, steps));
  });
  pass.for_each(sums.elements, rnn_blend_kernel<T>, pass.spaces.weight_scratch, static_cast<T*>(p.w.data), p.blend);
}
// [weights]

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
    steps.add(tuning::input_gemm_microseconds(p.net, p.batch), [&] { run(p, steps.context); });
  };
  return with_recurrent_workspace<Problem>(make_rung<Problem>(
      {"input_gemm", "one cuBLAS product for all steps' inputs, and one for each step's state", 0, true}, always,
      schedule));
}

}  // namespace

Rungs input_gemm_rungs() {
  return {rung<RecurrentForward>(), rung<RecurrentBackwardData>(), rung<RecurrentBackwardWeights>()};
}

}  // namespace tierdnn::tier2
