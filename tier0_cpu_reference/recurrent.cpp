/// @file
/// Recurrent networks, by their definition. Each sum is in double, and is rounded once when it is recorded.
#include "api/contract/problems/recurrent_dropout.hpp"
#include "api/contract/problems/recurrent_spaces.hpp"
#include "tier0_cpu_reference/recurrent_cells.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

using Vector = std::vector<double>;

template <class T>
Vector read(Series<T> series, int t, int n) {
  const T* row = &series(t, n, 0);
  return Vector(row, row + series.width);
}

template <class T>
void write(Series<T> series, int t, int n, const Vector& values) {
  for (int j = 0; j < series.width; ++j) series(t, n, j) = narrow<T>(values[j]);
}

/// M v
template <class T>
Vector product(Table<const T> M, const Vector& v) {
  Vector result(M.rows);
  for (int row = 0; row < M.rows; ++row) {
    double sum = 0;
    for (int column = 0; column < M.columns; ++column) sum += M(row, column) * v[column];
    result[row] = sum;
  }
  return result;
}

/// sums += M' v
template <class T>
void add_transposed_product(Vector& sums, Table<const T> M, const Vector& v) {
  for (int row = 0; row < M.rows; ++row) {
    for (int column = 0; column < M.columns; ++column) sums[column] += M(row, column) * v[row];
  }
}

template <class T>
Vector plus_bias(Vector v, Table<const T> bias) {
  for (int row = 0; row < bias.rows; ++row) v[row] += bias(row, 0);
  return v;
}

/// Skip input hands x to every gate.
Vector repeated(const Vector& x, int gates) {
  Vector result;
  for (int gate = 0; gate < gates; ++gate) result.insert(result.end(), x.begin(), x.end());
  return result;
}

/// Unit j's entries in a vector that holds gate after gate.
Gates gather(const Vector& v, int H, int j) {
  Gates gates{};
  for (std::size_t row = j; row < v.size(); row += H) gates[row / H] = v[row];
  return gates;
}

void scatter(Vector& v, int H, int j, Gates gates) {
  for (std::size_t row = j; row < v.size(); row += H) v[row] = gates[row / H];
}

/// One of the caller's vectors for a first or last state. A null tensor reads as 0, and is not written.
template <class T>
Vector read_state(FlatView<const T> states, std::int64_t vector, int size) {
  Vector values(size);
  for (int j = 0; states && j < size; ++j) values[j] = states[vector * size + j];
  return values;
}

template <class T>
void write_state(FlatView<T> states, std::int64_t vector, const Vector& values) {
  const int size = static_cast<int>(values.size());
  for (int j = 0; states && j < size; ++j) states[vector * size + j] = narrow<T>(values[j]);
}

// [forward]
/// Takes sequence n through one layer in one direction.
template <class T>
void direction_forward(const RecurrentForward& p, const LayerDirection<T>& dir, int n) {
  const Recurrent& net = p.net;
  const Weights<const T>& w = dir.w;
  const std::int64_t own = std::int64_t{dir.index} * p.batch.N + n;
  Vector h = read_state<T>(p.hx, own, net.P), c = read_state<T>(p.cx, own, net.H);
  write(dir.h, dir.before(dir.time(0)), n, h);
  if (dir.c) write(dir.c, dir.before(dir.time(0)), n, c);

  for (int s = 0; s < dir.steps; ++s) {
    const int t = dir.time(s);
    Vector gates(dir.gates.width), m(net.H);
    if (p.batch.live(t, n)) {  // Outside the sequence, h and c stand still.
      const Vector x = read(dir.x, t, n);
      const Vector a = plus_bias(w.W ? product(w.W, x) : repeated(x, net.gates()), w.bW);
      const Vector b = plus_bias(product(w.R, read(dir.h, dir.before(t), n)), w.bR);
      for (int j = 0; j < net.H; ++j) {
        const State before{net.projects() ? 0 : h[j], c[j]};
        const Step step = cell_forward(net, gather(a, net.H, j), gather(b, net.H, j), before);
        scatter(gates, net.H, j, step.gates);
        m[j] = step.after.h;
        c[j] = step.after.c;
      }
      h = net.projects() ? product(w.projection, m) : m;
    }
    write(dir.h, dir.after(t), n, h);
    write(dir.gates, t, n, gates);
    if (dir.c) write(dir.c, dir.after(t), n, c);
    if (dir.m) write(dir.m, t, n, m);
  }
  write_state<T>(p.hy, own, h);
  write_state<T>(p.cy, own, c);
}
// [forward]

// [backward]
/// Backpropagation through time: the same steps, last to first.
template <class T>
void direction_backward(const RecurrentBackwardData& p, const LayerDirection<T>& dir, int n) {
  const Recurrent& net = p.net;
  const std::int64_t own = std::int64_t{dir.index} * p.batch.N + n;
  Vector dh = read_state<T>(p.dhy, own, net.P), dc = read_state<T>(p.dcy, own, net.H);

  for (int s = dir.steps - 1; s >= 0; --s) {
    const int t = dir.time(s);
    Vector da(dir.da.width), db(dir.db.width), dp(net.P);
    if (p.batch.live(t, n)) {
      // The step's result went both to the next step and to the layer above.
      for (int j = 0; j < net.P; ++j) dp[j] = dh[j] + dir.dy(t, n, j);
      Vector dm = net.projects() ? Vector(net.H) : dp;
      if (net.projects()) add_transposed_product(dm, dir.w.projection, dp);

      const Vector gates = read(dir.gates, t, n);
      for (int j = 0; j < net.H; ++j) {
        const auto state_in = [&](int slot) { return dir.c ? State{0, dir.c(slot, n, j)} : State{dir.h(slot, n, j)}; };
        const Step step{gather(gates, net.H, j), state_in(dir.after(t))};
        const StepGradient d = cell_backward(net, state_in(dir.before(t)), step, {dm[j], dc[j]});
        scatter(da, net.H, j, d.da);
        scatter(db, net.H, j, d.db);
        dc[j] = d.before.c;
        if (j < net.P) dh[j] = d.before.h;
      }
      add_transposed_product(dh, dir.w.R, db);
    }
    write(dir.da, t, n, da);
    write(dir.db, t, n, db);
    if (dir.dp) write(dir.dp, t, n, dp);
  }
  write_state<T>(p.dhx, own, dh);
  write_state<T>(p.dcx, own, dc);
}
// [backward]

// [layers]
template <class T>
void forward(const RecurrentForward& p, const RecurrentSpaces<T>& spaces) {
  const Sequences& batch = p.batch;
  const auto x = Table<const T>::of(p.x);
  const auto y = Table<T>::of(p.y);
  // A layer's output is its directions' states, side by side.
  const auto output = [&](int layer, int t, int n, int j) -> double {
    return spaces.layer(layer)[j / p.net.P].h_after()(t, n, j % p.net.P);
  };
  if (p.dropout.rate > 0) {
    *spaces.draw = *p.dropout.state();
    ++p.dropout.state()->calls;
  }

  for (int layer = 0; layer < p.net.layers; ++layer) {
    const math::LayerMask mask(p, spaces.draw, layer);
    const Series<T> input = spaces.layer(layer).front().x;
    for (const auto [t, n, j] : each_index(batch.steps, batch.N, input.width)) {
      double value = 0;
      if (batch.live(t, n)) value = layer == 0 ? double{x(batch.row(t, n), j)} : output(layer - 1, t, n, j);
      input(t, n, j) = narrow<T>(mask(t, n, j, value));
    }
    in_parallel(p.net.directions, batch.N, [&](int d, int n) { direction_forward(p, spaces.layer(layer)[d], n); });
  }

  for (const auto [t, n, j] : each_index(batch.steps, batch.N, y.columns)) {
    if (batch.stored(t, n))
      y(batch.row(t, n), j) = narrow<T>(batch.live(t, n) ? output(p.net.layers - 1, t, n, j) : p.fill);
  }
}
// [layers]

/// The gradient for a layer's input at one step, which both directions have read.
template <class T>
Vector input_gradient(std::span<const LayerDirection<T>> directions, int t, int n) {
  Vector dx(directions.front().x.width);
  for (const LayerDirection<T>& dir : directions) {
    const Vector da = read(dir.da, t, n);
    if (dir.w.W) {
      add_transposed_product(dx, dir.w.W, da);
    } else {
      for (std::size_t row = 0; row < da.size(); ++row) dx[row % dx.size()] += da[row];
    }
  }
  return dx;
}

template <class T>
void backward_data(const RecurrentBackwardData& p, const RecurrentSpaces<T>& spaces) {
  const Sequences& batch = p.batch;
  const auto dy = Table<const T>::of(p.dy);
  const auto dx = Table<T>::of(p.dx);
  for (const auto [t, n, j] : each_index(batch.steps, batch.N, dy.columns)) {
    spaces.flow(p.net.layers)(t, n, j) = batch.live(t, n) ? widen(dy(batch.row(t, n), j)) : 0;
  }

  for (int layer = p.net.layers - 1; layer >= 0; --layer) {
    in_parallel(p.net.directions, batch.N, [&](int d, int n) { direction_backward(p, spaces.layer(layer)[d], n); });
    const math::LayerMask mask(p, spaces.draw, layer);
    in_parallel(batch.steps, batch.N, [&](int t, int n) {
      Vector gradient = input_gradient(spaces.layer(layer), t, n);
      for (int j = 0; j < p.net.inputs(layer); ++j) gradient[j] = mask(t, n, j, gradient[j]);
      write(spaces.flow(layer), t, n, gradient);
    });
  }

  for (const auto [t, n, j] : each_index(batch.steps, batch.N, dx.columns)) {
    if (batch.stored(t, n)) dx(batch.row(t, n), j) = narrow<T>(batch.live(t, n) ? spaces.flow(0)(t, n, j) : p.fill);
  }
}

// [weights]
/// A matrix serves every step of every sequence, so its gradient is the sum over them of d input'.
/// A bias is a matrix whose input is always 1.
template <class T>
void sum_over_steps(const RecurrentBackwardWeights& p, Table<T> gradient, Series<T> d, Series<T> input = {}) {
  if (!gradient) return;
  in_parallel(gradient.rows, 1, [&](int row, int) {
    Vector sums(gradient.columns);
    for (const auto [t, n] : each_index(p.batch.steps, p.batch.N)) {
      if (!p.batch.live(t, n)) continue;
      const double factor = d(t, n, row);
      for (int j = 0; j < gradient.columns; ++j) sums[j] += input ? factor * input(t, n, j) : factor;
    }
    for (int j = 0; j < gradient.columns; ++j) p.blend.store(gradient(row, j), sums[j]);
  });
}

template <class T>
void backward_weights(const RecurrentBackwardWeights& p, const RecurrentSpaces<T>& spaces) {
  const WeightSpace<T> gradients(p.net, p.w.data);
  for (const LayerDirection<T>& dir : spaces.pseudo_layers) {
    const Weights<T>& dw = gradients.pseudo_layers[dir.index];
    sum_over_steps(p, dw.W, dir.da, dir.x);
    sum_over_steps(p, dw.R, dir.db, dir.h_before());
    sum_over_steps(p, dw.projection, dir.dp, dir.m);
    sum_over_steps(p, dw.bW, dir.da);
    sum_over_steps(p, dw.bR, dir.db);
  }
}
// [weights]

void run(const RecurrentForward& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { forward<T>(p, {p, context.workspace}); });
}

void run(const RecurrentBackwardData& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward_data<T>(p, {p, context.workspace}); });
}

void run(const RecurrentBackwardWeights& p, const Context& context) {
  with_type(p.net.type, [&]<class T>() { backward_weights<T>(p, {p, context.workspace}); });
}

}  // namespace

Rungs recurrent_rungs() {
  return {with_recurrent_workspace<RecurrentForward>(reference<RecurrentForward>(run)),
          with_recurrent_workspace<RecurrentBackwardData>(reference<RecurrentBackwardData>(run)),
          with_recurrent_workspace<RecurrentBackwardWeights>(reference<RecurrentBackwardWeights>(run))};
}

}  // namespace tierdnn::tier0
