#include "tier2_optimized_cuda/recurrent/layers.cuh"

namespace tierdnn::tier2::recurrent {
namespace {

/// Skip input hands x to every gate.
template <class T>
__global__ void repeat_kernel(std::int64_t count, Series<T> x, Series<Accumulator<T>> gates) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    const auto [t, n, row] = math::place_of(i, gates.N, gates.width);
    gates.data[i] = widen(x(t, n, row % x.width));
  }
}

/// So its gradient is the sum of theirs.
template <class T>
__global__ void sum_gates_kernel(std::int64_t count, Series<T> da, Series<Accumulator<T>> dx, Store store) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    const auto [t, n, j] = math::place_of(i, dx.N, dx.width);
    Accumulator<T> sum = store == Store::add ? dx.data[i] : 0;
    for (int row = j; row < da.width; row += dx.width) sum += widen(da(t, n, row));
    dx.data[i] = sum;
  }
}

/// A warp reads 4 rows of 8 columns and writes 8 rows of 4, so that neither side takes a sector for each lane.
template <class T>
__global__ void transpose_kernel(std::int64_t count, Table<const T> from, Table<T> to) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    const auto [strip, row, offset] = math::place_of(i, from.rows, 8);
    if (const int column = 8 * strip + offset; column < from.columns) to(column, row) = from(row, column);
  }
}

}  // namespace

// [forward]
template <class T>
void forward_layers(const RecurrentForward& p, const Context& context, Recurrence<T> recurrence) {
  const int steps = p.batch.steps;
  Pass<T>::forward(p, context, [&](const Pass<T>& pass, Layer<T> layer) {
    for (const Sweep<T>& sweep : layer) {
      if (sweep.w.W) {
        multiply(pass, sweep.gates.steps(0, steps), Store::set, sweep.x.steps(0, steps),
                 Factor(sweep.w.W).transposed());
      } else {
        pass.for_each(pass.all_steps(sweep.gates.width), repeat_kernel<T>, sweep.x, sweep.gates);
      }
    }
    recurrence(pass, layer);
  });
}
// [forward]

template <class T>
void backward_layers(const RecurrentBackwardData& p, const Context& context, Recurrence<T> recurrence) {
  const int steps = p.batch.steps;
  Pass<T>::backward(p, context, [&](const Pass<T>& pass, Layer<T> layer) {
    recurrence(pass, layer);
    const Series<Accumulator<T>> dx = pass.flow(layer);
    for (const Sweep<T>& sweep : layer) {
      if (p.dhx.data) multiply(pass, sweep.dh, Store::add, sweep.db.steps(sweep.time(0)), sweep.w.R);
      const Store store = sweep.reverse ? Store::add : Store::set;
      if (sweep.w.W) {
        multiply(pass, dx.steps(0, steps), store, sweep.da.steps(0, steps), sweep.w.W);
      } else {
        pass.for_each(pass.all_steps(dx.width), sum_gates_kernel<T>, sweep.da, dx, store);
      }
    }
  });
}

template <class T>
Directions<T> with_transposed_R(const Pass<T>& pass, Layer<T> layer) {
  Directions<T> directions = directions_of(layer);
  for (std::size_t d = 0; d < layer.size(); ++d) {
    Table<const T>& R = directions.sweeps[d].w.R;
    T* room = reinterpret_cast<T*>(pass.spaces.weight_scratch) + d * R.elements();
    pass.for_each(std::int64_t{8} * R.rows * simt::divide_up(R.columns, 8), transpose_kernel<T>, R,
                  Table<T>{room, R.columns, R.rows});
    R = {room, R.columns, R.rows};
  }
  return directions;
}

#define INSTANTIATE(T)                                                                           \
  template void forward_layers<T>(const RecurrentForward&, const Context&, Recurrence<T>);       \
  template void backward_layers<T>(const RecurrentBackwardData&, const Context&, Recurrence<T>); \
  template Directions<T> with_transposed_R<T>(const Pass<T>&, Layer<T>);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(Half)
INSTANTIATE(BFloat16)

}  // namespace tierdnn::tier2::recurrent
