/// @file
/// Where the windows lie along one axis, in a form that covers the forward and the backward-data pass.
///
/// Backward data with stride u is u convolutions of dy with stride 1, interleaved: cells of dx whose index leaves the
/// same remainder meet the same taps. Each remainder is a *phase*. Taking the phases apart spares the multiplications
/// by zero that one convolution over a spread-out dy would make. The forward pass has one phase.
#pragma once

#include <numeric>

#include "tier2_optimized_cuda/convolution/shared/task.cuh"

namespace tierdnn::tier2 {

// [axis]
struct Axis {
  static constexpr int max_phases = 4;

  /// The j-th tap of a phase reads source cell `start(position) + offset(phase, j)`, and weight `tap(phase, j)`.
  constexpr int start(int position) const { return position * stride + corner; }
  constexpr int offset(int phase, int j) const { return first_offset[phase] + j * offset_step; }
  constexpr int tap(int phase, int j) const { return first_tap[phase] + j * tap_step; }
  /// Where the sum goes. At the last position, that may be past the result's end.
  constexpr int result_cell(int position, int phase) const { return position * phases + phase; }

  int positions, stride, corner;
  int offset_step, tap_step;
  int phases;
  int taps[max_phases], first_offset[max_phases], first_tap[max_phases];
  int reach;  ///< The largest offset.
};
// [axis]

/// `along` is &Point::h or &Point::w.
inline Axis forward_axis(const Convolution& conv, int Point::* along) {
  const int R = conv.R.*along;
  return {.positions = conv.P.*along,
          .stride = conv.stride.*along,
          .corner = -(conv.pad.*along),
          .offset_step = conv.dilation.*along,
          .tap_step = conv.flip ? -1 : 1,
          .phases = 1,
          .taps = {R},
          .first_offset = {0},
          .first_tap = {conv.flip ? R - 1 : 0},
          .reach = (R - 1) * conv.dilation.*along};
}

/// Tap r links cell h of dx to cell (h + pad - r * dilation) / stride of dy, where that division is exact.
inline Axis backward_axis(const Convolution& conv, int Point::* along) {
  const int R = conv.R.*along, stride = conv.stride.*along, dilation = conv.dilation.*along;
  const int common = std::gcd(stride, dilation), period = stride / common;
  Axis axis{.positions = simt::divide_up(conv.H.*along, stride),
            .stride = 1,
            .corner = std::numeric_limits<int>::max(),
            .offset_step = dilation / common,
            .tap_step = conv.flip ? period : -period,
            .phases = stride};
  for (int r = std::max(R - period, 0); r < R; ++r) {  // A phase's last tap meets its first cell of dy.
    const int shift = conv.pad.*along - r * dilation, phase = (stride - shift % stride) % stride;
    axis.taps[phase] = r / period + 1;
    axis.first_tap[phase] = conv.flip ? R - 1 - r : r;
    axis.first_offset[phase] = (phase + shift) / stride;
    axis.corner = std::min(axis.corner, axis.first_offset[phase]);
  }
  for (int phase = 0; phase < stride; ++phase) {
    if (axis.taps[phase] == 0) continue;
    axis.first_offset[phase] -= axis.corner;
    axis.reach = std::max(axis.reach, axis.offset(phase, axis.taps[phase] - 1));
  }
  return axis;
}

inline Axis axis_of(const Task& task, int Point::* along) {
  return task.pass == Pass::backward_data ? backward_axis(task.conv, along) : forward_axis(task.conv, along);
}

inline bool phases_fit(const Task& task) {
  return task.pass != Pass::backward_data || std::max(task.conv.stride.h, task.conv.stride.w) <= Axis::max_phases;
}

}  // namespace tierdnn::tier2
