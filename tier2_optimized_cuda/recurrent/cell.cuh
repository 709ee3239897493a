/// @file
/// One unit of a recurrent network at one step: its formulas, and its records. These are tier 1's equations,
/// as functions that each rung calls from its own kernel.
#pragma once

#include "api/contract/problems/recurrent_spaces.hpp"
#include "device_math/activation.cuh"
#include "simt/approximate.cuh"

namespace tierdnn::tier2::recurrent {

/// The loops over gates all run to 4, so that they unroll and the array stays in registers.
template <class Real>
using Gates = std::array<Real, 4>;

/// A unit's state, or its gradient. Only an LSTM has a c.
template <class Real>
struct CellState {
  Real h, c;
};

template <class Real>
struct CellStep {
  Gates<Real> gates;
  CellState<Real> after;
};

template <class Real>
struct CellGradient {
  Gates<Real> da, db;
  CellState<Real> before;  ///< Its h leaves out what comes back through b.
};

/// What the backward pass reads about a step.
template <class Real>
struct CellRecord {
  Gates<Real> gates;
  Real before;  ///< An LSTM's c, or else h.
  Real c_after;
};

struct PreciseFunctions {
  template <class Real>
  __device__ static Real sigmoid(Real x) {
    return math::sigmoid(x);
  }
  template <class Real>
  __device__ static Real hyperbolic_tangent(Real x) {
    return tanh(x);
  }
};

/// The sigmoid in two special-function instructions. Their error, about 1e-7, is far below that of the products.
/// tanh stays as it is: 2 sigmoid(2x) - 1 would cancel, and lose a small x altogether.
struct FastFunctions : PreciseFunctions {
  __device__ static float sigmoid(float x) { return simt::approximate_reciprocal(1 + simt::approximate_exp(-x)); }
};

template <class T, class Functions = PreciseFunctions>
struct RnnCell : Functions {
  using Real = Accumulator<T>;
  using Functions::hyperbolic_tangent, Functions::sigmoid;

  explicit RnnCell(const Recurrent& net)
      : kind(net.cell),
        gates(net.gates()),
        H(net.H),
        low(static_cast<Real>(net.clip.low)),
        high(static_cast<Real>(net.clip.high)),
        propagate_nan(net.clip.propagate_nan) {}

  /// a = W x + bW and b = R h + bR.
  __device__ CellStep<Real> forward(Gates<Real> a, Gates<Real> b, CellState<Real> before) const {
    if (kind == CUDNN_LSTM) {
      const Real i = sigmoid(a[0] + b[0]), f = sigmoid(a[1] + b[1]), o = sigmoid(a[3] + b[3]);
      const Real g = hyperbolic_tangent(a[2] + b[2]);
      const Real c = f * clip(before.c) + i * g;
      return {{i, f, g, o}, {o * hyperbolic_tangent(clip(c)), c}};
    }
    if (kind == CUDNN_GRU) {
      const Real r = sigmoid(a[0] + b[0]), z = sigmoid(a[1] + b[1]);
      const Real n = hyperbolic_tangent(a[2] + r * b[2]);
      return {{r, z, n, b[2]}, {(1 - z) * n + z * before.h}};
    }
    const Real sum = a[0] + b[0];
    const Real h = kind == CUDNN_RNN_TANH ? hyperbolic_tangent(sum) : sum < 0 ? 0 : sum;
    return {{h}, {h}};
  }

  /// `d` is the gradient for the state after the step.
  __device__ CellGradient<Real> backward(CellRecord<Real> record, CellState<Real> d) const {
    if (kind == CUDNN_LSTM) {
      const auto [i, f, g, o] = record.gates;
      const Real tanh_c = hyperbolic_tangent(clip(record.c_after));
      const Real dc = d.c + d.h * o * (1 - tanh_c * tanh_c) * clip_slope(record.c_after);
      const Gates<Real> da{dc * g * i * (1 - i), dc * clip(record.before) * f * (1 - f), dc * i * (1 - g * g),
                           d.h * tanh_c * o * (1 - o)};
      return {da, da, {0, dc * f * clip_slope(record.before)}};
    }
    if (kind == CUDNN_GRU) {
      const auto [r, z, n, b] = record.gates;
      const Real dn = d.h * (1 - z) * (1 - n * n), dz = d.h * (record.before - n) * z * (1 - z);
      const Real dr = dn * b * r * (1 - r);
      return {{dr, dz, dn}, {dr, dz, dn * r}, {d.h * z}};
    }
    const Real h = record.gates[0];
    const Real da = kind == CUDNN_RNN_TANH ? d.h * (1 - h * h) : h > 0 ? d.h : 0;
    return {{da}, {da}};
  }

  /// Unit j's entries in a vector of `size` that holds gate after gate. A null vector reads as 0.
  template <class Element>
  __device__ Gates<Real> gather(const Element* vector, int size, int j) const {
    Gates<Real> values{};
    for (int g = 0; g < 4; ++g) {
      if (vector != nullptr && g * H < size) values[g] = widen(vector[g * H + j]);
    }
    return values;
  }

  template <class Element>
  __device__ void scatter(Series<Element> series, int t, int n, int j, Gates<Real> values) const {
    Element* vector = &series(t, n, 0);
    for (int g = 0; g < 4; ++g) {
      if (g * H < series.width) vector[g * H + j] = narrow<Element>(values[g]);
    }
  }

  __device__ static Gates<Real> add(Gates<Real> a, Gates<Real> b) {
    return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]};
  }

  __device__ Gates<Real> bias(Table<const T> table, int j) const { return gather(table.data, table.rows, j); }

  /// A projected h belongs to no unit, and reads as 0.
  __device__ CellState<Real> state_before(const LayerDirection<T>& dir, int t, int n, int j) const {
    return {dir.m ? 0 : widen(dir.h(dir.before(t), n, j)), dir.c ? dir.c(dir.before(t), n, j) : 0};
  }

  __device__ CellRecord<Real> record(const LayerDirection<T>& dir, int t, int n, int j) const {
    const Gates<Real> values = gather(&dir.gates(t, n, 0), dir.gates.width, j);
    if (dir.c) return {values, dir.c(dir.before(t), n, j), dir.c(dir.after(t), n, j)};
    return {values, widen(dir.h(dir.before(t), n, j))};
  }

  // [step]
  /// One whole step of unit j, from its products W x and R h. Outside its sequence the state stands still.
  __device__ void forward_step(const LayerDirection<T>& dir, bool live, int t, int n, int j, Gates<Real> Wx,
                               Gates<Real> Rh) const {
    CellStep<Real> step{{}, state_before(dir, t, n, j)};
    if (live) step = forward(add(Wx, bias(dir.w.bW, j)), add(Rh, bias(dir.w.bR, j)), step.after);
    record_step(dir, t, n, j, step);
  }

  __device__ void record_step(const LayerDirection<T>& dir, int t, int n, int j, const CellStep<Real>& step) const {
    (dir.m ? dir.m(t, n, j) : dir.h(dir.after(t), n, j)) = narrow<T>(step.after.h);
    if (dir.c) dir.c(dir.after(t), n, j) = step.after.c;
    if (dir.training) scatter(dir.gates, t, n, j, step.gates);
  }
  // [step]

  /// One whole step back, from the gradient `dm` for the unit's output. The caller then adds R' db to dir.dh.
  __device__ void backward_step(const LayerDirection<T>& dir, bool live, int t, int n, int j, Real dm) const {
    CellGradient<Real> d{{}, {}, {dm, dir.dc(n, j)}};
    if (live) d = backward(record(dir, t, n, j), d.before);
    record_gradient(dir, t, n, j, d);
  }

  __device__ void record_gradient(const LayerDirection<T>& dir, int t, int n, int j,
                                  const CellGradient<Real>& d) const {
    scatter(dir.da, t, n, j, d.da);
    if (kind == CUDNN_GRU) scatter(dir.db, t, n, j, d.db);
    dir.dc(n, j) = d.before.c;
    if (!dir.m) dir.dh(n, j) = d.before.h;
  }

  /// With a projection, a step back begins here: what has gathered for h becomes the gradient for its result.
  __device__ static void projection_backward(const LayerDirection<T>& dir, bool live, int t, int n, int j) {
    dir.dp(t, n, j) = narrow<T>(live ? dir.dh(n, j) + dir.dy(t, n, j) : 0);
    if (live) dir.dh(n, j) = 0;
  }

  cudnnRNNMode_t kind;
  int gates, H;

 private:
  __device__ Real clip(Real c) const {
    const Real clamped = fmin(fmax(c, low), high), for_nan = propagate_nan ? c : clamped;  // Selects, and no branch.
    return isnan(c) ? for_nan : clamped;
  }
  __device__ Real clip_slope(Real c) const { return clip(c) == c ? 1 : 0; }

  Real low, high;
  bool propagate_nan;
};

/// The cell as the compiler should know it. A test of its kind in the loop would add to every step's latency.
template <int GateCount, class Cell>
__device__ Cell known_cell(Cell cell) {
  const cudnnRNNMode_t plain = cell.kind == CUDNN_RNN_TANH ? CUDNN_RNN_TANH : CUDNN_RNN_RELU;
  cell.kind = GateCount == 4 ? CUDNN_LSTM : GateCount == 3 ? CUDNN_GRU : plain;
  cell.gates = GateCount;
  return cell;
}

/// A GRU records its third gate's recurrent sum as a fourth.
constexpr int recorded_gates(int gates) { return gates == 1 ? 1 : 4; }

}  // namespace tierdnn::tier2::recurrent
