/// @file
/// What tiers 1 and 2 do alike around a recurrent network's sweeps: they copy vectors in from the caller's layout,
/// from one layer to the next, and out again. Everything in between sees whole steps of N vectors.
#pragma once

#include "api/contract/problems/recurrent_dropout.hpp"
#include "api/contract/problems/recurrent_spaces.hpp"
#include "simt/upload.cuh"

namespace tierdnn::math {

using simt::global_thread_count;
using simt::global_thread_index;

struct Place {
  int t, n, j;
};

/// The i-th element of a series, in memory's order.
__device__ inline Place place_of(std::int64_t i, int N, int width) {
  const auto cell = static_cast<int>(i / width);
  return {cell / N, cell % N, static_cast<int>(i - std::int64_t{cell} * width)};
}

/// Copies a vector, or fills it if `from` is null. A warp shares the work, and `__restrict__` lets a lane have several
/// loads under way at once.
template <class To, class From>
__device__ void copy_vector(To* __restrict__ to, const From* __restrict__ from, int width, Accumulator<To> fill) {
  const int lane = threadIdx.x % simt::warp_size;
  if (from == nullptr) {
#pragma unroll 1
    for (int j = lane; j < width; j += simt::warp_size) to[j] = narrow<To>(fill);
    return;
  }
#pragma unroll 8
  for (int j = lane; j < width; j += simt::warp_size) to[j] = static_cast<To>(from[j]);
}

template <class T, class To>
__global__ void read_rows_kernel(std::int64_t count, Sequences batch, Table<const T> rows, Series<To> to) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const auto [t, n, lane] = place_of(i, batch.N, simt::warp_size);
    copy_vector(&to(t, n, 0), batch.live(t, n) ? &rows(batch.row(t, n), 0) : nullptr, to.width, 0);
  }
}

template <class From, class T>
__global__ void write_rows_kernel(std::int64_t count, Sequences batch, Series<From> from, Table<T> rows, int column,
                                  Accumulator<T> fill) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const auto [t, n, lane] = place_of(i, batch.N, simt::warp_size);
    if (!batch.stored(t, n)) continue;
    copy_vector(&rows(batch.row(t, n), column), batch.live(t, n) ? &from(t, n, 0) : nullptr, from.width, fill);
  }
}

template <class T>
__global__ void drop_kernel(std::int64_t count, Sequences batch, LayerMask mask, Series<T> from, Series<T> to,
                            int column) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    const auto [t, n, j] = place_of(i, batch.N, from.width);
    to(t, n, column + j) = narrow<T>(batch.live(t, n) ? mask(t, n, column + j, widen(from.data[i])) : 0);
  }
}

template <class State>
__global__ void draw_kernel(State* state, State* drawn) {
  *drawn = *state;
  ++state->calls;
}

/// One sweep's h and c at one end, or their gradients. c is never the smaller, but may be absent.
template <class H, class Real>
struct StateTables {
  Table<H> h;
  Table<Real> c;
};

template <class T, class H>
__global__ void read_states_kernel(std::int64_t count, int sweep, FlatView<const T> h, FlatView<const T> c,
                                   StateTables<H, Accumulator<T>> to) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    if (i < to.h.elements()) to.h.data[i] = narrow<H>(h ? widen(h[sweep * to.h.elements() + i]) : 0);
    if (to.c) to.c.data[i] = c ? widen(c[sweep * count + i]) : 0;
  }
}

template <class H, class T>
__global__ void write_states_kernel(std::int64_t count, int sweep, StateTables<H, Accumulator<T>> from, FlatView<T> h,
                                    FlatView<T> c) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    if (h && i < from.h.elements()) h[sweep * from.h.elements() + i] = narrow<T>(widen(from.h.data[i]));
    if (c) c[sweep * count + i] = narrow<T>(from.c.data[i]);
  }
}

/// One call, on a device.
template <class T>
class RecurrentPass {
 public:
  using Real = Accumulator<T>;
  using Layer = std::span<const Sweep<T>>;

  RecurrentPass(const RecurrentProblem& p, const Context& context)
      : net(p.net), context(context), spaces(p, context.workspace), batch(p.batch) {}

  // [forward]
  /// `sweep(pass, layer)` takes a layer's directions from their x and first states through all the steps.
  template <class Recurrence>
  static void forward(const RecurrentForward& p, const Context& context, const Recurrence& sweep) {
    RecurrentPass pass(p, context);
    pass.upload_lengths();
    if (p.dropout.rate > 0)
      simt::launch(draw_kernel<DropoutState>, 1, 1, 0, context.stream, p.dropout.state(), pass.spaces.draw);

    for (int layer = 0; layer < p.net.layers; ++layer) {
      const Layer sweeps = pass.spaces.layer(layer);
      if (layer == 0) pass.read_rows(p.x, sweeps[0].x);
      for (int d = 0; layer > 0 && d < p.net.directions; ++d) {
        pass.drop({p, pass.spaces.draw, layer}, pass.spaces.layer(layer - 1)[d].h_after(), sweeps[0].x, d * p.net.P);
      }
      for (const Sweep<T>& s : sweeps) pass.read_states(s.index, p.hx, p.cx, states_in(s, s.before(s.time(0))));
      sweep(pass, sweeps);
      for (const Sweep<T>& s : sweeps)
        pass.write_states(s.index, states_in(s, s.after(s.time(s.steps - 1))), p.hy, p.cy);
    }
    for (const Sweep<T>& s : pass.spaces.layer(p.net.layers - 1)) {
      pass.write_rows(s.h_after(), p.y, s.reverse ? p.net.P : 0, p.fill);
    }
  }
  // [forward]

  /// `sweep(pass, layer)` takes dy, dh and dc back through all the steps, and leaves the gradient for x in flow().
  template <class Recurrence>
  static void backward(const RecurrentBackwardData& p, const Context& context, const Recurrence& sweep) {
    RecurrentPass pass(p, context);
    pass.upload_lengths();
    pass.read_rows(p.dy, pass.spaces.flow(p.net.layers));

    for (int layer = p.net.layers - 1; layer >= 0; --layer) {
      const Layer sweeps = pass.spaces.layer(layer);
      for (const Sweep<T>& s : sweeps) pass.template read_states<Real>(s.index, p.dhy, p.dcy, {s.dh, s.dc});
      sweep(pass, sweeps);
      for (const Sweep<T>& s : sweeps) pass.template write_states<Real>(s.index, {s.dh, s.dc}, p.dhx, p.dcx);
      if (const LayerMask mask(p, pass.spaces.draw, layer); mask)
        pass.drop(mask, pass.flow(sweeps), pass.flow(sweeps), 0);
    }
    pass.write_rows(pass.spaces.flow(0), p.dx, 0, p.fill);
  }

  /// Calls `sum(gradient, d, input)` for each matrix and bias in `gradients`, which is laid out as the weights are.
  /// That gradient is the sum over all steps of d input'. A bias has no input, which counts as 1.
  template <class Element, class Sum>
  void for_each_parameter(const WeightSpace<Element>& gradients, const Sum& sum) const {
    for (const Sweep<T>& sweep : spaces.sweeps) {
      const Weights<Element>& dw = gradients.sweeps[sweep.index];
      if (dw.W) sum(dw.W, sweep.da, sweep.x);
      sum(dw.R, sweep.db, sweep.h_before());
      if (dw.projection) sum(dw.projection, sweep.dp, sweep.m);
      if (dw.bW) sum(dw.bW, sweep.da, Series<T>{});
      if (dw.bR) sum(dw.bR, sweep.db, Series<T>{});
    }
  }

  Series<Real> flow(Layer sweeps) const { return spaces.flow(sweeps[0].index / net.directions); }

  /// Elements in a vector of `width` for each sequence, at one step and at all of them.
  std::int64_t per_step(int width) const { return std::int64_t{batch.N} * width; }
  std::int64_t all_steps(int width) const { return batch.steps * per_step(width); }

  /// Launches a thread for each of `count` elements. The kernel's first argument is the count.
  template <class... Parameters, class... Arguments>
  void for_each(std::int64_t count, void (*kernel)(Parameters...), const Arguments&... arguments) const {
    simt::launch_for_each(count, context.stream, kernel, count, arguments...);
  }

  const Recurrent net;
  const Context context;
  const RecurrentSpaces<T> spaces;
  Sequences batch;  ///< In forward() and backward(), its tables are on the device.

 private:
  void upload_lengths() {
    if (batch.lengths) {
      simt::upload(context.stream, spaces.lengths, batch.lengths, batch.N);
      batch.lengths = spaces.lengths;
    }
    if (batch.first_rows) {
      simt::upload(context.stream, spaces.first_rows, batch.first_rows, batch.steps);
      batch.first_rows = spaces.first_rows;
    }
  }

  static StateTables<T, Real> states_in(const Sweep<T>& sweep, int slot) {
    return {sweep.h.steps(slot), sweep.c ? sweep.c.steps(slot) : Table<Real>{}};
  }

  template <class To>
  void read_rows(const Tensor& rows, Series<To> to) const {
    for_each(all_steps(simt::warp_size), read_rows_kernel<T, To>, batch, Table<const T>::of(rows), to);
  }

  template <class From>
  void write_rows(Series<From> from, const Tensor& rows, int column, double fill) const {
    for_each(all_steps(simt::warp_size), write_rows_kernel<From, T>, batch, from, Table<T>::of(rows), column, fill);
  }

  template <class Element>
  void drop(const LayerMask& mask, Series<Element> from, Series<Element> to, int column) const {
    for_each(all_steps(from.width), drop_kernel<Element>, batch, mask, from, to, column);
  }

  template <class H>
  void read_states(int sweep, const Tensor& h, const Tensor& c, StateTables<H, Real> to) const {
    for_each(per_step(net.H), read_states_kernel<T, H>, sweep, h, c, to);
  }

  template <class H>
  void write_states(int sweep, StateTables<H, Real> from, const Tensor& h, const Tensor& c) const {
    if (h.data || c.data) for_each(per_step(net.H), write_states_kernel<H, T>, sweep, from, h, c);
  }
};

}  // namespace tierdnn::math
