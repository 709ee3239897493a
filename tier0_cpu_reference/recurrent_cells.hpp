/// @file
/// The recurrent cells and their gradients, for one unit at one step. Tier 0 has its own, to judge the other tiers'.
#pragma once

#include <algorithm>
#include <array>

#include "api/contract/problems/recurrent.hpp"
#include "tier0_cpu_reference/activation_formulas.hpp"

namespace tierdnn::tier0 {

using Gates = std::array<double, 4>;

/// A unit's state, or its gradient. Only an LSTM has a c.
struct State {
  double h, c;
};

struct Step {
  Gates gates;
  State after;
};

struct StepGradient {
  Gates da, db;
  State before;  ///< Its h leaves out what comes back through b.
};

inline double clip(const Clip& range, double c) {
  return std::isnan(c) && !range.propagate_nan ? range.low : std::clamp(c, range.low, range.high);
}

inline double clip_slope(const Clip& range, double c) { return clip(range, c) == c ? 1 : 0; }

// [forward]
/// a = W x + bW and b = R h + bR, for each gate.
inline Step cell_forward(const Recurrent& net, Gates a, Gates b, State before) {
  if (net.cell == CUDNN_LSTM) {
    const double i = sigmoid(a[0] + b[0]);
    const double f = sigmoid(a[1] + b[1]);
    const double g = std::tanh(a[2] + b[2]);
    const double o = sigmoid(a[3] + b[3]);
    const double c = f * clip(net.clip, before.c) + i * g;
    return {{i, f, g, o}, {o * std::tanh(clip(net.clip, c)), c}};
  }
  if (net.cell == CUDNN_GRU) {
    const double r = sigmoid(a[0] + b[0]);
    const double z = sigmoid(a[1] + b[1]);
    const double n = std::tanh(a[2] + r * b[2]);
    return {{r, z, n, b[2]}, {(1 - z) * n + z * before.h}};
  }
  const double h = net.cell == CUDNN_RNN_TANH ? std::tanh(a[0] + b[0]) : std::max(a[0] + b[0], 0.0);
  return {{h}, {h}};
}
// [forward]

// [backward]
/// `d` is the gradient for the state after the step. A sigmoid's slope is y (1 - y), and tanh's is 1 - y^2.
inline StepGradient cell_backward(const Recurrent& net, State before, Step step, State d) {
  if (net.cell == CUDNN_LSTM) {
    const auto [i, f, g, o] = step.gates;
    const double tanh_c = std::tanh(clip(net.clip, step.after.c));
    const double dc = d.c + d.h * o * (1 - tanh_c * tanh_c) * clip_slope(net.clip, step.after.c);
    const double di = dc * g * i * (1 - i);
    const double df = dc * clip(net.clip, before.c) * f * (1 - f);
    const double dg = dc * i * (1 - g * g);
    const double d_o = d.h * tanh_c * o * (1 - o);
    return {{di, df, dg, d_o}, {di, df, dg, d_o}, {0, dc * f * clip_slope(net.clip, before.c)}};
  }
  if (net.cell == CUDNN_GRU) {
    const auto [r, z, n, b] = step.gates;
    const double dn = d.h * (1 - z) * (1 - n * n);
    const double dz = d.h * (before.h - n) * z * (1 - z);
    const double dr = dn * b * r * (1 - r);
    return {{dr, dz, dn}, {dr, dz, dn * r}, {d.h * z}};
  }
  const double h = step.gates[0];
  const double da = net.cell == CUDNN_RNN_TANH ? d.h * (1 - h * h) : h > 0 ? d.h : 0;
  return {{da}, {da}};
}
// [backward]

}  // namespace tierdnn::tier0
