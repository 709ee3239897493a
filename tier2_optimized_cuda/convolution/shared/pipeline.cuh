/// @file
/// The loaders and the main loop that the register-tile and mma.sync rungs share. They differ only in a `Multiplier`,
/// which holds a thread's sums, adds the product of two tiles to them, and stores them.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"

namespace tierdnn::tier2::pipeline {

inline constexpr int threads = 128, tile_rows = 128, tile_columns = 64;

template <class T>
inline constexpr int vector = 16 / sizeof(T);
template <class T>
inline constexpr int step_depth = 8 * vector<T>;

/// One step's part of an operand: `Lines` rows or columns of the product. It keeps global memory's orientation, since
/// a copy cannot transpose. The padding starts successive lines, or depths, in different banks.
template <class T, int Lines, bool DepthInnermost>
struct Tile {
  static constexpr bool depth_innermost = DepthInnermost;
  static constexpr int pitch = DepthInnermost ? step_depth<T> + vector<T> : Lines + 8;

  __device__ T* at(int line, int k) { return &cells[DepthInnermost ? line * pitch + k : k * pitch + line]; }

  alignas(16) T cells[(DepthInnermost ? Lines : step_depth<T>)*pitch];
};

template <class T, bool DepthInnermost>
struct Stage {
  Tile<T, tile_rows, DepthInnermost> a;
  Tile<T, tile_columns, DepthInnermost> b;
};

/// Rows are windows and columns are filters. Eight threads copy one line of a tile, a vector each.
template <class T>
struct WindowLoader {
  using Stage = pipeline::Stage<T, true>;
  struct Problem : WindowProduct {
    FastDivmod by_channels{groups.sources};
  };
  static constexpr int lines_at_once = threads / 8;

  __device__ explicit WindowLoader(const Problem& p) : p(p), to(p.to) {
    const int column_tiles = simt::divide_up(to.columns, tile_columns), tile = blockIdx.x / p.windows.phases();
    phase_across = blockIdx.x % p.windows.across.phases;
    phase_down = blockIdx.x / p.windows.across.phases % p.windows.down.phases;
    first_row = tile / column_tiles * tile_rows, first_column = tile % column_tiles * tile_columns;
    taps_across = p.windows.across.taps[phase_across], taps = p.windows.down.taps[phase_down] * taps_across;
    steps = simt::divide_up(taps * p.groups.sources, step_depth<T>);
    const auto [source_c, filter_column, filter_c] = p.origin_of(first_column);
    filters = &p.filters.template at<T>(filter_column, filter_c, 0, 0);
    // A thread serves the same windows in every step, so it does their divisions once.
    for (int i = 0; i < tile_rows / lines_at_once; ++i) {
      const int window = first_row + i * lines_at_once + threadIdx.x / 8;
      const auto [n, down, across] = p.windows[min(window, p.windows.count - 1)];
      const int h = p.windows.down.start(down), w = p.windows.across.start(across);
      corners[i] = {p.source.offset(n, source_c, h, w), h, w};
    }
  }

  // [loader]
  __device__ void load(Stage& stage, int step) const {
    const int line = threadIdx.x / 8, k = threadIdx.x % 8 * vector<T>;
    const auto [tap, c] = p.by_channels.divide(step * step_depth<T> + k);
    const int r = tap / taps_across, s = tap % taps_across;
    const int h = p.windows.down.offset(phase_down, r), w = p.windows.across.offset(phase_across, s);
    const T* cells = &p.source.template at<T>(0, c, h, w);
#pragma unroll
    for (int i = 0; i < tile_rows / lines_at_once; ++i) {
      simt::copy_async_16(stage.a.at(line + i * lines_at_once, k), cells + corners[i].offset,
                          tap < taps && p.source.contains(corners[i].h + h, corners[i].w + w));
    }
    const T* weights =
        filters + p.filters.offset(0, c, p.windows.down.tap(phase_down, r), p.windows.across.tap(phase_across, s));
#pragma unroll
    for (int i = 0; i < tile_columns; i += lines_at_once) {
      simt::copy_async_16(stage.b.at(line + i, k), weights + (line + i) * p.filters.stride_n,
                          tap < taps && first_column + line + i < to.columns);
    }
  }
  // [loader]

  __device__ std::int64_t row_offset(int row) const { return p.row_offset(first_row + row, phase_down, phase_across); }

  using Result = T;
  const Problem& p;
  const Destination& to;
  const T* filters;
  int phase_down, phase_across, first_row, first_column, taps_across, taps, steps;
  struct {
    std::int64_t offset;
    int h, w;
  } corners[tile_rows / lines_at_once];
};

/// Rows are (tap, channel) and columns are dy's channels. blockIdx.y says which part of the windows to sum over.
template <class T>
struct GradientLoader {
  using Stage = pipeline::Stage<T, false>;
  struct Problem : GradientProduct {
    PartialSums sums;
  };
  static constexpr int row_vectors = tile_rows / vector<T>, column_vectors = tile_columns / vector<T>;

  __device__ explicit GradientLoader(const Problem& p)
      : p(p),
        to{p.sums.data + blockIdx.y * p.sums.part_pitch, p.K, p.sums.filter_pitch},
        steps(p.steps_of(blockIdx.y)) {
    const int column_tiles = simt::divide_up(p.K, tile_columns);
    first_row = blockIdx.x / column_tiles * tile_rows, first_column = blockIdx.x % column_tiles * tile_columns;
    const int row = first_row + threadIdx.x % row_vectors * vector<T>, tap = row / p.sums.tap_pitch;
    const int S = p.windows.across.taps[0];
    c = p.groups.start_of(first_column).source + row % p.sums.tap_pitch;
    tap_h = p.windows.down.offset(0, tap / S), tap_w = p.windows.across.offset(0, tap % S);
  }

  __device__ void load(Stage& stage, int step) const {
    const int first_window = (blockIdx.y * p.steps_per_part + step) * step_depth<T>;
#pragma unroll
    for (int i = 0; i < step_depth<T>; i += threads / row_vectors) {
      const int k = i + threadIdx.x / row_vectors;
      const auto [n, down, across] = p.windows[first_window + k];
      const int h = p.windows.down.start(down) + tap_h, w = p.windows.across.start(across) + tap_w;
      simt::copy_async_16(stage.a.at(threadIdx.x % row_vectors * vector<T>, k), &p.x.template at<T>(n, c, h, w),
                          n < p.x.N && p.x.contains(h, w));
    }
#pragma unroll
    for (int i = 0; i < step_depth<T>; i += threads / column_vectors) {
      const int k = i + threadIdx.x / column_vectors, line = threadIdx.x % column_vectors * vector<T>;
      simt::copy_async_16(stage.b.at(line, k), &p.dy.template at<T>(0, first_column + line, 0, first_window + k),
                          first_window + k < p.windows.count && first_column + line < p.K);
    }
  }

  __device__ std::int64_t row_offset(int row) const {
    return first_row + row < p.sums.filter_pitch ? first_row + row : -1;
  }

  using Result = float;
  const Problem& p;
  const Destination to;
  int steps, first_row, first_column, c, tap_h, tap_w;
};

// [loop]
/// Two stages take turns: while one is multiplied, the copies into the other are under way.
template <class Loader, class Multiplier>
__global__ void __launch_bounds__(threads, 3) product_kernel(const __grid_constant__ typename Loader::Problem problem) {
  auto* stages = simt::dynamic_shared<typename Loader::Stage>();
  const Loader loader(problem);
  Multiplier multiplier{};

  if (loader.steps > 0) loader.load(stages[0], 0);
  for (int step = 0; step < loader.steps; ++step) {
    simt::commit_copies();
    simt::wait_for_copies<0>();
    __syncthreads();  // This step's tiles are complete, and nobody still reads the last step's.
    if (step + 1 < loader.steps) loader.load(stages[(step + 1) % 2], step + 1);
    multiplier.multiply(stages[step % 2].a, stages[step % 2].b);
  }
  multiplier.store(loader);
}
// [loop]

/// `Multiplier::cycles_per_step` is its estimate for one block. Blocks take `depth_steps` on average and `deepest` at
/// most.
template <class Loader, class Multiplier>
void add_product(const typename Loader::Problem& problem, dim3 grid, double depth_steps, double deepest, double bytes,
                 Steps& steps) {
  // A block that is alone on its multiprocessor has nothing to hide its waits behind.
  const double busy = costs_of(steps).waves(1.0 * grid.x * grid.y, (depth_steps + 0.7) * Multiplier::cycles_per_step);
  const double alone = Costs::cycles((deepest + 2) * (Multiplier::cycles_per_step + 800));
  steps.add(Costs::launch + std::max({busy, alone, costs_of(steps).memory(bytes)}), [&] {
    simt::launch(product_kernel<Loader, Multiplier>, grid, threads, 2 * sizeof(typename Loader::Stage),
                 steps.context.stream, problem);
  });
}

template <class T, class Multiplier>
void slide(const Task& task, Steps& steps) {
  const WindowProduct p(task, steps);
  const int tiles = simt::divide_up(p.windows.count, tile_rows) * simt::divide_up(p.to.columns, tile_columns);
  const double depth_steps = std::ceil(p.taps_per_phase() * p.groups.sources / step_depth<T>);
  const int deepest = simt::divide_up(p.windows.most_taps() * p.groups.sources, step_depth<T>);
  add_product<WindowLoader<T>, Multiplier>({p}, tiles * p.windows.phases(), depth_steps, deepest, task.bytes(), steps);
  interleave_phases(p, task, steps);
}

template <class T, class Multiplier>
void correlate(const Task& task, Steps& steps) {
  const Image x = channels_last(task.x, steps), dy = channels_last(task.y, steps, true);
  GradientProduct p(task, x, dy, simt::divide_up(dy.pixels(), step_depth<T>));
  const int tap_pitch = x.C / task.conv.groups;
  const int tiles = simt::divide_up(task.w.H * task.w.W * tap_pitch, tile_rows) * simt::divide_up(p.K, tile_columns);
  const PartialSums sums(task.w, p.split(task, 3 * costs_of(steps).multiprocessors / tiles), tap_pitch, steps);
  add_product<GradientLoader<T>, Multiplier>({p, sums}, dim3(tiles, sums.parts), p.steps_per_part, p.steps_per_part,
                                             task.bytes(), steps);
  add_up(sums, task, steps);
}

template <class T, class Multiplier>
void convolve(const Task& task, Steps& steps) {
  if (task.pass == Pass::backward_filter) return correlate<T, Multiplier>(without_skipped_cells(task), steps);
  slide<T, Multiplier>(without_skipped_cells(task), steps);
}

}  // namespace tierdnn::tier2::pipeline
