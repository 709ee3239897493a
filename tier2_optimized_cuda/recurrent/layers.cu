#include "tier2_optimized_cuda/recurrent/layers.cuh"

namespace tierdnn::tier2::recurrent {
namespace {

/// Skip input hands x to every gate.
template <class T>
__global__ void rnn_repeat_kernel(std::int64_t count, Series<T> x, Series<Accumulator<T>> gates) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    const auto [t, n, row] = math::series_index(i, gates.N, gates.width);
    gates.data[i] = widen(x(t, n, row % x.width));
  }
}

/// So its gradient is the sum of theirs.
template <class T>
__global__ void rnn_sum_gates_kernel(std::int64_t count, Series<T> da, Series<Accumulator<T>> dx, GemmStore store) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    const auto [t, n, j] = math::series_index(i, dx.N, dx.width);
    Accumulator<T> sum = store == GemmStore::add ? dx.data[i] : 0;
    for (int row = j; row < da.width; row += dx.width) sum += widen(da(t, n, row));
    dx.data[i] = sum;
  }
}

/// A warp reads 4 rows of 8 columns and writes 8 rows of 4, so that neither side takes a sector for each lane.
template <class T>
__global__ void rnn_transpose_kernel(std::int64_t count, Table<const T> from, Table<T> to) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    const auto [strip, row, offset] = math::series_index(i, from.rows, 8);
    if (const int column = 8 * strip + offset; column < from.columns) to(column, row) = from(row, column);
  }
}

}  // namespace

// [forward]
template <class T>
void forward_layers(const RecurrentForward& p, const Context& context, const Recurrence<T>& recurrence) {
  const int steps = p.batch.steps;
  RnnPass<T> pass(p, context);
  pass.start(p);
  for (int layer = 0; layer < p.net.layers; ++layer) {
    pass.read_x(p, layer);
    pass.read_first_states(p, layer);
    for (const LayerDirection<T>& dir : pass.spaces.layer(layer)) {
      if (dir.w.W) {
        multiply(pass, dir.gates.steps(0, steps), GemmStore::set, dir.x.steps(0, steps),
                 GemmOperand(dir.w.W).transposed());
      } else {
        pass.for_each(pass.all_steps(dir.gates.width), rnn_repeat_kernel<T>, dir.x, dir.gates);
      }
    }
    recurrence(pass, pass.spaces.layer(layer));
    pass.write_last_states(p, layer);
  }
  pass.write_y(p);
}
// [forward]

template <class T>
void backward_layers(const RecurrentBackwardData& p, const Context& context, const Recurrence<T>& recurrence) {
  const int steps = p.batch.steps;
  RnnPass<T> pass(p, context);
  pass.start(p);
  for (int layer = p.net.layers - 1; layer >= 0; --layer) {
    pass.read_state_gradients(p, layer);
    recurrence(pass, pass.spaces.layer(layer));
    const Series<Accumulator<T>> dx = pass.spaces.flow(layer);
    for (const LayerDirection<T>& dir : pass.spaces.layer(layer)) {
      if (p.dhx.data) multiply(pass, dir.dh, GemmStore::add, dir.db.steps(dir.time(0)), dir.w.R);
      const GemmStore store = dir.reverse ? GemmStore::add : GemmStore::set;
      if (dir.w.W) {
        multiply(pass, dx.steps(0, steps), store, dir.da.steps(0, steps), dir.w.W);
      } else {
        pass.for_each(pass.all_steps(dx.width), rnn_sum_gates_kernel<T>, dir.da, dx, store);
      }
    }
    pass.write_state_gradients(p, layer);
    pass.write_dx(p, layer);
  }
}

template <class T>
Directions<T> with_transposed_R(const RnnPass<T>& pass, Layer<T> layer) {
  Directions<T> directions = directions_of(layer);
  for (std::size_t d = 0; d < layer.size(); ++d) {
    Table<const T>& R = directions[d].w.R;
    T* room = reinterpret_cast<T*>(pass.spaces.weight_scratch) + d * R.elements();
    pass.for_each(std::int64_t{8} * R.rows * simt::divide_up(R.columns, 8), rnn_transpose_kernel<T>, R,
                  Table<T>{room, R.columns, R.rows});
    R = {room, R.columns, R.rows};
  }
  return directions;
}

#define INSTANTIATE(T)                                                                                  \
  template void forward_layers<T>(const RecurrentForward&, const Context&, const Recurrence<T>&);       \
  template void backward_layers<T>(const RecurrentBackwardData&, const Context&, const Recurrence<T>&); \
  template Directions<T> with_transposed_R<T>(const RnnPass<T>&, Layer<T>);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(Half)
INSTANTIATE(BFloat16)

}  // namespace tierdnn::tier2::recurrent
