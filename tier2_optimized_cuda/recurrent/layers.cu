#include "tier2_optimized_cuda/recurrent/between_layers.cuh"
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

/// The states' gradients that leave `layer`, and those that enter the one below.
template <class T>
StateCopies<T, Accumulator<T>> state_gradients(const RnnPass<T>& pass, const RecurrentBackwardData& p, int layer) {
  const int directions = p.net.directions;
  StateCopies<T, Accumulator<T>> states{
      p.dhy, p.dcy, p.dhx, p.dcx, {}, {}, layer * directions, (layer - 1) * directions};
  for (int d = 0; d < directions; ++d) {
    const LayerDirection<T>& dir = pass.spaces.layer(0)[d];  // All layers share these arrays.
    if (layer < p.net.layers) states.ending[d] = {dir.dh, dir.dc};
    if (layer > 0) states.beginning[d] = {dir.dh, dir.dc};
  }
  return states;
}

}  // namespace

template <class T>
Table<T> enter_layer(const RnnPass<T>& pass, const RecurrentForward& p, int layer, bool has_y) {
  const int directions = p.net.directions, P = p.net.P;
  const bool first = layer == 0, past_last = layer == p.net.layers;
  StateCopies<T, T> states{p.hx, p.cx, p.hy, p.cy, {}, {}, (layer - 1) * directions, layer * directions};
  VectorCopies<T, T> vectors{first ? 1 : directions, first ? p.net.I : P};
  for (int d = 0; d < directions; ++d) {
    if (!first) {
      const LayerDirection<T>& below = pass.spaces.layer(layer - 1)[d];
      states.ending[d] = pass.states_in(below, below.after(below.time(below.steps - 1)));
      vectors.from[d] = below.h_after();
    }
    if (past_last) {
      vectors.to[d] = {p.y, d * P};
      vectors.fill = static_cast<Accumulator<T>>(p.fill);
    } else {
      const LayerDirection<T>& dir = pass.spaces.layer(layer)[d];
      states.beginning[d] = pass.states_in(dir, dir.before(dir.time(0)));
      vectors.to[d] = dir.x.from(0, first ? 0 : d * P);
    }
  }
  if (first) vectors.from[0] = {p.x, 0};

  // Only the weights' gradients need a copy of the caller's x.
  const bool in_place = first && !p.training && !p.net.skip_input && rows_are_a_series(p.batch);
  const bool drops = !past_last && math::LayerMask(p, pass.spaces.draw, layer);
  if (drops) pass.read_x(p, layer);
  if (drops || in_place || has_y) vectors.count = 0;
  copy_between_layers(pass, states, vectors);
  if (past_last) return {};
  return in_place ? Table<T>::of(p.x) : pass.spaces.layer(layer)[0].x.steps(0, p.batch.steps);
}

// [forward]
template <class T>
void multiply_inputs(const RnnPass<T>& pass, Layer<T> layer, Table<T> x) {
  if (layer[0].w.W) {
    multiply_each(pass, layer, GemmStore::set, [&](const LayerDirection<T>& dir) {
      return Product{dir.gates.steps(0, dir.steps), x, GemmOperand(dir.w.W).transposed()};
    });
  } else {
    for (const LayerDirection<T>& dir : layer)
      pass.for_each(pass.all_steps(dir.gates.width), rnn_repeat_kernel<T>, dir.x, dir.gates);
  }
}

template <class T>
void forward_layers(const RecurrentForward& p, const Context& context, const Recurrence<T>& recurrence) {
  RnnPass<T> pass(p, context);
  pass.start(p);
  for (int index = 0; index < p.net.layers; ++index) {
    const Layer<T> layer = pass.spaces.layer(index);
    multiply_inputs(pass, layer, enter_layer(pass, p, index));
    recurrence(pass, layer);
  }
  enter_layer(pass, p, p.net.layers);
}
// [forward]

template <class T>
void backward_layers(const RecurrentBackwardData& p, const Context& context, const Recurrence<T>& recurrence) {
  using Real = Accumulator<T>;
  const int steps = p.batch.steps, layers = p.net.layers;
  RnnPass<T> pass(p, context);
  pass.upload_lengths();
  const VectorCopies<T, Real> dy{1, p.net.outputs(), {VectorRows<T>(p.dy, 0)}, {pass.spaces.flow(layers)}};
  copy_between_layers(pass, state_gradients(pass, p, layers), dy);

  for (int index = layers - 1; index >= 0; --index) {
    const Layer<T> layer = pass.spaces.layer(index);
    recurrence(pass, layer);
    if (p.dhx.data) {
      multiply_each(pass, layer, GemmStore::add,
                    [](const LayerDirection<T>& dir) { return Product{dir.dh, dir.db.steps(dir.time(0)), dir.w.R}; });
    }

    // The gradient for x goes down to the next layer, or to the caller: straight there, if the layout allows.
    const Series<Real> flow = pass.spaces.flow(index);
    const bool straight = index == 0 && !p.net.skip_input && rows_are_a_series(p.batch);
    for (const LayerDirection<T>& dir : layer) {
      const GemmStore store = dir.reverse ? GemmStore::add : GemmStore::set;
      if (dir.w.W) {
        const GemmOperand dx = straight ? GemmOperand(Table<T>::of(p.dx)) : flow.steps(0, steps);
        multiply(pass, store, {dx, dir.da.steps(0, steps), dir.w.W});
      } else {
        pass.for_each(pass.all_steps(flow.width), rnn_sum_gates_kernel<T>, dir.da, flow, store);
      }
    }
    if (index > 0) pass.write_dx(p, index);
    VectorCopies<Real, T> dx;
    if (index == 0 && !straight) dx = {1, p.net.I, {flow}, {VectorRows<T>(p.dx, 0)}, static_cast<Real>(p.fill)};
    copy_between_layers(pass, state_gradients(pass, p, index), dx);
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
  template Table<T> enter_layer<T>(const RnnPass<T>&, const RecurrentForward&, int, bool);              \
  template void multiply_inputs<T>(const RnnPass<T>&, Layer<T>, Table<T>);                              \
  template void forward_layers<T>(const RecurrentForward&, const Context&, const Recurrence<T>&);       \
  template void backward_layers<T>(const RecurrentBackwardData&, const Context&, const Recurrence<T>&); \
  template Directions<T> with_transposed_R<T>(const RnnPass<T>&, Layer<T>);
INSTANTIATE(float)
INSTANTIATE(double)
INSTANTIATE(Half)
INSTANTIATE(BFloat16)

}  // namespace tierdnn::tier2::recurrent
