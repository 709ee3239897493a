/// @file
/// Recurrent networks with one thread per unit of each sequence. A step needs all of the step before, and the end of
/// a kernel is the only barrier across blocks that plain CUDA has. So every step is a launch, or several.
#include "device_math/recurrent_cell.cuh"
#include "device_math/recurrent_pass.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

template <class T>
using Pass = math::RecurrentPass<T>;

/// One entry of M v.
template <class T>
__device__ Accumulator<T> row_times(Table<const T> M, int row, const T* v) {
  LongSum sum = 0;
  for (int column = 0; column < M.columns; ++column) sum += widen(M(row, column)) * widen(v[column]);
  return sum;
}

/// One entry of M' v.
template <class T>
__device__ Accumulator<T> column_times(Table<const T> M, int column, const T* v) {
  LongSum sum = 0;
  for (int row = 0; row < M.rows; ++row) sum += widen(M(row, column)) * widen(v[row]);
  return sum;
}

// [forward]
template <class T>
__global__ void step_kernel(std::int64_t count, math::Cell<T> cell, Sequences batch, Sweep<T> sweep, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / cell.H, j = i % cell.H;
    const T *x = &sweep.x(t, n, 0), *h = &sweep.h(sweep.before(t), n, 0);
    math::Gates<Accumulator<T>> Wx{}, Rh{};
    for (int g = 0; g < cell.gates; ++g) {
      Wx[g] = sweep.w.W ? row_times(sweep.w.W, g * cell.H + j, x) : widen(x[j]);
      Rh[g] = row_times(sweep.w.R, g * cell.H + j, h);
    }
    cell.advance(sweep, batch.live(t, n), t, n, j, Wx, Rh);
  }
}

template <class T>
__global__ void project_kernel(std::int64_t count, Sequences batch, Sweep<T> sweep, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / sweep.h.width, j = i % sweep.h.width;
    const T projected = narrow<T>(row_times(sweep.w.projection, j, &sweep.m(t, n, 0)));
    sweep.h(sweep.after(t), n, j) = batch.live(t, n) ? projected : sweep.h(sweep.before(t), n, j);
  }
}

template <class T>
void layer_forward(const Pass<T>& pass, std::span<const Sweep<T>> sweeps) {
  const std::int64_t units = pass.per_step(pass.net.H), states = pass.per_step(pass.net.P);
  simt::Stream stream = pass.context.stream;
  for (const Sweep<T>& sweep : sweeps) {
    for (int s = 0; s < sweep.steps; ++s) {
      const int t = sweep.time(s);
      step_kernel<T>
          <<<blocks_for(units), block_threads, 0, stream>>>(units, math::Cell<T>(pass.net), pass.batch, sweep, t);
      if (sweep.m) {
        project_kernel<T><<<blocks_for(states), block_threads, 0, stream>>>(states, pass.batch, sweep, t);
      }
    }
  }
}
// [forward]

template <class T>
__global__ void project_back_kernel(std::int64_t count, Sequences batch, Sweep<T> sweep, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / sweep.h.width, j = i % sweep.h.width;
    math::Cell<T>::retreat_to_projection(sweep, batch.live(t, n), t, n, j);
  }
}

template <class T>
__global__ void step_back_kernel(std::int64_t count, math::Cell<T> cell, Sequences batch, Sweep<T> sweep, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / cell.H, j = i % cell.H;
    const auto dm =
        sweep.m ? column_times(sweep.w.projection, j, &sweep.dp(t, n, 0)) : sweep.dh(n, j) + sweep.dy(t, n, j);
    cell.retreat(sweep, batch.live(t, n), t, n, j, dm);
  }
}

template <class T>
__global__ void state_gradient_kernel(std::int64_t count, Sweep<T> sweep, int t) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int n = i / sweep.h.width, j = i % sweep.h.width;
    sweep.dh(n, j) += column_times(sweep.w.R, j, &sweep.db(t, n, 0));
  }
}

/// The second direction adds to what the first has written.
template <class T>
__global__ void input_gradient_kernel(std::int64_t count, Sweep<T> sweep, Series<Accumulator<T>> dx) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const auto [t, n, j] = math::place_of(i, dx.N, dx.width);
    Accumulator<T> sum = sweep.reverse ? dx(t, n, j) : 0;
    if (sweep.w.W) {
      sum += column_times(sweep.w.W, j, &sweep.da(t, n, 0));
    } else {
      for (int row = j; row < sweep.da.width; row += dx.width) sum += widen(sweep.da(t, n, row));
    }
    dx(t, n, j) = sum;
  }
}

template <class T>
void layer_backward(const Pass<T>& pass, std::span<const Sweep<T>> sweeps) {
  const std::int64_t units = pass.per_step(pass.net.H), states = pass.per_step(pass.net.P);
  simt::Stream stream = pass.context.stream;
  for (const Sweep<T>& sweep : sweeps) {
    for (int s = sweep.steps - 1; s >= 0; --s) {
      const int t = sweep.time(s);
      if (sweep.m) {
        project_back_kernel<T><<<blocks_for(states), block_threads, 0, stream>>>(states, pass.batch, sweep, t);
      }
      step_back_kernel<T>
          <<<blocks_for(units), block_threads, 0, stream>>>(units, math::Cell<T>(pass.net), pass.batch, sweep, t);
      state_gradient_kernel<T><<<blocks_for(states), block_threads, 0, stream>>>(states, sweep, t);
    }
  }
  // Only now, since dx takes the place of the dy that both directions have read.
  const auto dx = pass.flow(sweeps);
  const std::int64_t inputs = pass.all_steps(dx.width);
  for (const Sweep<T>& sweep : sweeps) {
    input_gradient_kernel<T><<<blocks_for(inputs), block_threads, 0, stream>>>(inputs, sweep, dx);
  }
}

/// One thread per weight sums over every step of every sequence.
template <class T>
__global__ void weight_gradient_kernel(std::int64_t count, Table<T> gradient, int steps, Series<T> d, Series<T> input,
                                       Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const int row = i / gradient.columns, j = i % gradient.columns;
    LongSum sum = 0;
    for (int t = 0; t < steps; ++t) {
      for (int n = 0; n < d.N; ++n) sum += widen(d(t, n, row)) * (input ? widen(input(t, n, j)) : 1);
    }
    blend.store(gradient(row, j), sum);
  }
}

template <class T>
void backward_weights(const RecurrentBackwardWeights& p, const Pass<T>& pass) {
  pass.for_each_parameter(WeightSpace<T>(p.net, p.w.data), [&](Table<T> gradient, Series<T> d, Series<T> input) {
    const std::int64_t weights = gradient.elements();
    weight_gradient_kernel<T><<<blocks_for(weights), block_threads, 0, pass.context.stream>>>(
        weights, gradient, p.batch.steps, d, input, p.blend);
  });
}

void run(const RecurrentForward& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { Pass<T>::forward(p, context, layer_forward<T>); });
}

void run(const RecurrentBackwardData& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { Pass<T>::backward(p, context, layer_backward<T>); });
}

void run(const RecurrentBackwardWeights& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward_weights<T>(p, {p, context}); });
}

}  // namespace

Rungs recurrent_rungs() {
  return {with_recurrent_workspace<RecurrentForward>(naive<RecurrentForward>(run)),
          with_recurrent_workspace<RecurrentBackwardData>(naive<RecurrentBackwardData>(run)),
          with_recurrent_workspace<RecurrentBackwardWeights>(naive<RecurrentBackwardWeights>(run))};
}

}  // namespace tierdnn::tier1
