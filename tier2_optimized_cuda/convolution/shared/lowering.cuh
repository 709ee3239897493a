/// @file
/// Every pass as one of two matrix products over channels-last operands, from which 16-byte vectors can be loaded.
///
/// | Product         | Passes                 | One side       | The other       | Depth          |
/// |-----------------|------------------------|----------------|-----------------|----------------|
/// | WindowProduct   | forward, backward data | windows        | result channels | (tap, channel) |
/// | GradientProduct | backward filter        | (tap, channel) | dy's channels   | windows        |
#pragma once

#include "tier2_optimized_cuda/convolution/shared/axis.cuh"
#include "tier2_optimized_cuda/convolution/shared/copies.cuh"

namespace tierdnn::tier2 {

/// The places of a window on an image, numbered by image, row and column.
struct Windows {
  struct Position {
    int n, p, q;
  };

  explicit Windows(const Task& task)
      : down(axis_of(task, &Point::h)),
        across(axis_of(task, &Point::w)),
        count(task.conv.N * down.positions * across.positions),
        by_down(down.positions),
        by_across(across.positions) {}

  __device__ Position operator[](int i) const {
    const auto [row, q] = by_across.divide(i);
    const auto [n, p] = by_down.divide(row);
    return {n, p, q};
  }
  constexpr int phases() const { return down.phases * across.phases; }
  /// In the phase that has most.
  int most_taps() const { return std::ranges::max(down.taps) * std::ranges::max(across.taps); }

  Axis down, across;
  int count;
  FastDivmod by_down, by_across;
};

// [groups]
/// Groups are products of their own, side by side. If each is a whole number of tiles wide, a tile lies within one
/// group, and only its first channel differs from that of a plain convolution.
struct Groups {
  /// A group's channels on both sides must be a multiple of this, which is the side of the narrowest tile.
  static constexpr int multiple = 64;

  /// Where a tile starts: in the source's channels, and among its group's results.
  struct Start {
    int source, result;
  };

  Groups(int count, int all_sources, int all_results) : sources(all_sources / count), by_results(all_results / count) {}

  __device__ Start start_of(int first_result) const {
    const auto [group, result] = by_results.divide(first_result);
    return {group * sources, result};
  }

  int sources;  ///< The channels that one result depends on.
  FastDivmod by_results;
};
// [groups]

/// Where a product's sums go. A row is known by its offset, which is negative for one that lies outside.
struct Destination {
  void* data;
  int columns;
  std::int64_t column_stride = 1;
  bool has_vectors;  ///< Whether rows are made of aligned 16-byte vectors.
  Epilogue epilogue;
};

struct WindowProduct {
  /// With `may_transpose`, backward data takes the filter as it is stored, with its depth outermost.
  WindowProduct(const Task& task, Steps& steps, bool may_transpose = false)
      : windows(task),
        source(channels_last(task.source(), steps)),
        result(task.result()),
        groups(task.conv.groups, source.C, result.C),
        backward(task.pass == Pass::backward_data),
        transposed_filters(may_transpose && backward) {
    filters = channels_last(!backward || transposed_filters ? task.w : task.w.swapped(), steps);
    to = {result.data, result.C, result.stride_c, result.has_channel_vectors(16), task.epilogue};

    // In NCHW the phases share every sector of dx, and storing one at a time would write each sector piecemeal.
    phases_apart = windows.phases() > 1 && result.stride_c != 1 && result.bytes() <= 0x1p33 && task.may_round_early();
    if (!phases_apart) return;
    const std::int64_t bytes = std::int64_t{windows.count} * windows.phases() * result.C * result.element_bytes;
    to = {steps.take<std::byte>(bytes), result.C, windows.count, false, {.alpha = task.epilogue.alpha}};
  }

  /// Where a tile's operands start. A filter's K runs through all groups, and its C through one.
  struct Origin {
    int source_c, filter_column, filter_c;
  };
  __device__ Origin origin_of(int first_column) const {
    const Groups::Start start = groups.start_of(first_column);
    return backward ? Origin{start.source, start.result, start.source} : Origin{start.source, first_column, 0};
  }

  __device__ std::int64_t row_offset(int window, int phase_down, int phase_across) const {
    const auto [n, p, q] = windows[window];
    if (phases_apart) return window < windows.count ? offset_apart({n, p, q}, phase_down, phase_across) : -1;
    const int h = windows.down.result_cell(p, phase_down), w = windows.across.result_cell(q, phase_across);
    return window < windows.count && result.contains(h, w) ? result.offset(n, 0, h, w) : -1;
  }

  /// Kept apart, sums are ordered by phase, channel and window. A phase without taps has none.
  __device__ std::int64_t offset_apart(Windows::Position at, int phase_down, int phase_across) const {
    if (windows.down.taps[phase_down] == 0 || windows.across.taps[phase_across] == 0) return -1;
    const int window = (at.n * windows.down.positions + at.p) * windows.across.positions + at.q;
    return std::int64_t{phase_down * windows.across.phases + phase_across} * result.C * windows.count + window;
  }

  /// Over all phases, each tap is used once.
  double taps_per_phase() const { return 1.0 * filters.H * filters.W / windows.phases(); }

  Windows windows;
  Image source, filters, result;
  Groups groups;
  bool backward, transposed_filters, phases_apart;
  Destination to;
};

/// Must follow the product. If it has kept its phases apart, this moves them into the result.
void interleave_phases(const WindowProduct& product, const Task& task, Steps& steps);

struct GradientProduct {
  /// `x` and `dy` are the task's, as the kernel wants them. A kernel takes `steps` steps through the whole depth.
  GradientProduct(const Task& task, const Image& x, const Image& dy, int steps)
      : windows(task), x(x), dy(dy), groups(task.conv.groups, task.conv.C, task.conv.K), K(task.conv.K), steps(steps) {}

  /// Cuts the depth into parts, none of them empty, and returns their number. `wave` of them fill the GPU.
  int split(const Task& task, int wave) {
    const int step_depth = 128 / size_of(task.type);
    steps_per_part = simt::divide_up(steps, parts_for(task, std::int64_t{steps} * step_depth, wave));
    return simt::divide_up(steps, steps_per_part);
  }
  __device__ int steps_of(int part) const { return min(steps_per_part, steps - part * steps_per_part); }

  Windows windows;
  Image x, dy;
  Groups groups;
  int K, steps, steps_per_part = 0;
};

/// A filter with one tap skips the cells between its strides, and a copy of x may skip them too.
inline Task without_skipped_cells(Task task) {
  Convolution& conv = task.conv;
  if (task.pass == Pass::backward_data || volume(conv.R) > 1 || conv.pad != Point{}) return task;
  task.x.H = conv.P.h, task.x.stride_h *= conv.stride.h;
  task.x.W = conv.P.w, task.x.stride_w *= conv.stride.w;
  conv.H = conv.P, conv.stride = {1, 1, 1};
  return task;
}

/// Whether each output cell depends on just the input cell in the same place.
inline bool is_pointwise(const Convolution& conv) {
  return volume(conv.R) == 1 && conv.pad == Point{} && conv.H == conv.P;
}

inline Support can_lower(const Task& task) {
  const Convolution& conv = task.conv;
  if (conv.groups > 1 && (conv.Cg % Groups::multiple != 0 || conv.Kg % Groups::multiple != 0)) {
    return decline("a group's channels are not a multiple of 64");
  }
  return phases_fit(task) ? task.sums_are_short() : decline("the stride is above 4");
}

inline Support tensor_cores_allowed(const Task& task) {
  return task.conv.math == CUDNN_FMA_MATH ? decline("the math type forbids tensor cores") : accept;
}

}  // namespace tierdnn::tier2
