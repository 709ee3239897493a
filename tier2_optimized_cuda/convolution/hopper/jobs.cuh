/// @file
/// The two products as jobs for the Hopper kernel: which boxes make up a stage, and where a tile's sums go.
#pragma once

#include "tier2_optimized_cuda/convolution/hopper/kernel.cuh"
#include "tier2_optimized_cuda/convolution/shared/fragments.cuh"

namespace tierdnn::tier2::hopper {

template <class T>
GlobalTensor global_tensor(const Image& image) {
  using Size = std::uint64_t;
  return {simt::element_of<T>,
          image.data,
          {Size(image.C), Size(image.W), Size(image.H), Size(image.N)},
          {image.stride_w * sizeof(T), image.stride_h * sizeof(T), image.stride_n * sizeof(T)}};
}

template <class T>
CUtensorMap map_of_windows(const Image& image, const Windows& windows, int count) {
  const auto range = [](const Axis& axis, int size) {
    return WindowRange{axis.corner, upper_corner(axis, size), static_cast<unsigned>(axis.stride)};
  };
  return map_windows(global_tensor<T>(image), range(windows.across, image.W), range(windows.down, image.H), count);
}

/// Stores a strip into one part of the partial sums, which is a packed matrix of `rows` by `columns`.
template <class T, int Count>
__device__ __forceinline__ void store_part(const PartialSums& partial, int part, int columns, int row, int rows,
                                           int first_column, float (&sums)[Count]) {
  const auto offset = [&](int i) { return i < rows ? part * partial.part_pitch + std::int64_t{i} * columns : -1; };
  store_strip<T, false>({partial.data, columns}, {offset(row), offset(row + 8)}, first_column, sums);
}

/// Rows are windows and columns are the result's channels. A step is one row's worth of the channels of one tap.
template <class T, int Tile, bool TransposedFilters>
struct WindowJob {
  using Element = T;
  static constexpr TileShape shape = window_tiles[Tile];
  static constexpr bool transposed_a = false, transposed_b = TransposedFilters;
  static constexpr int depth = row_bytes / sizeof(T);

  struct Place {
    int first_row, first_column, phase_down, phase_across, part, first_c, end_c, steps;
  };

  WindowJob(const WindowProduct& p, const PartialSums& sums)
      : a(map_of_windows<T>(p.source, p.windows, shape.rows)),
        b(map_boxes(global_tensor<T>(p.filters), 1, transposed_b ? depth : shape.columns)),
        p(p),
        partial(sums),
        channels_per_part(round_up(simt::divide_up(p.groups.sources, std::max(sums.parts, 1)), depth)),
        by_phases_across(p.windows.across.phases),
        by_phases_down(p.windows.down.phases) {
    const int column_tiles = simt::divide_up(p.to.columns, shape.columns);
    const int row_tiles = simt::divide_up(p.windows.count, shape.rows);
    by_row_tiles = row_tiles, by_column_tiles = column_tiles;
    tiles = std::max(sums.parts, 1) * row_tiles * column_tiles * p.windows.phases();
  }

  /// Tiles that read the same windows are neighbours, so that they meet in the L2 cache.
  __device__ Place locate(int tile) const {
    const auto [rest, across] = by_phases_across.divide(tile);
    const auto [plain_tile, down] = by_phases_down.divide(rest);
    const auto [rows_before, column] = by_column_tiles.divide(plain_tile);
    const auto [part, row] = by_row_tiles.divide(rows_before);
    const int first_c = part * channels_per_part, end_c = min(first_c + channels_per_part, p.groups.sources);
    const int steps =
        p.windows.down.taps[down] * p.windows.across.taps[across] * simt::divide_up(end_c - first_c, depth);
    return {row * shape.rows, column * shape.columns, down, across, part, first_c, end_c, steps};
  }

  // [load]
  template <class NextStage>
  __device__ void load(const Place& place, const NextStage& next_stage) const {
    const Axis &down = p.windows.down, &across = p.windows.across;
    const Windows::Position first = p.windows[place.first_row];
    const WindowProduct::Origin origin = p.origin_of(place.first_column);
    for (int i = 0; i < down.taps[place.phase_down]; ++i) {
      for (int j = 0; j < across.taps[place.phase_across]; ++j) {
        const int r = down.tap(place.phase_down, i), s = across.tap(place.phase_across, j);
        for (int c = place.first_c; c < place.end_c; c += depth) {
          next_stage([&](auto& stage, Barrier& full) {
            load_windows(stage.a, a, full, origin.source_c + c, across.start(first.q), down.start(first.p), first.n,
                         across.offset(place.phase_across, j), down.offset(place.phase_down, i));
            if constexpr (transposed_b) {
              for (int line = 0; line < shape.columns; line += block_lines) {
                load_box(stage.b[line], b, full, origin.filter_column + line, s, r, origin.filter_c + c);
              }
            } else {
              load_box(stage.b, b, full, origin.filter_c + c, s, r, origin.filter_column);
            }
          });
        }
      }
    }
  }
  // [load]

  __device__ __forceinline__ void store(const Place& place, int row, float (&sums)[shape.columns / 2]) const {
    if (partial.parts > 0) {
      return store_part<float>(partial, place.part, partial.tap_pitch, place.first_row + row, p.windows.count,
                               place.first_column, sums);
    }
    if (p.phases_apart && place.steps == 0) return;
    const auto offset = [&](int i) { return p.row_offset(place.first_row + i, place.phase_down, place.phase_across); };
    store_strip<T, true>(p.to, {offset(row), offset(row + 8)}, place.first_column, sums);
  }

  CUtensorMap a, b;
  WindowProduct p;
  PartialSums partial;
  int channels_per_part;
  FastDivmod by_phases_across, by_phases_down, by_row_tiles, by_column_tiles;
  int tiles;
};

/// Rows are dy's channels and columns are (tap, channel).
///
/// In 16 bits a step is 64 windows, and wgmma reads both tiles transposed. It cannot transpose TF32, so float operands
/// come with the batch innermost, in the place of the channels, and a step is one window position in 32 images.
template <class T, int Tile>
struct GradientJob {
  using Element = T;
  static constexpr TileShape shape = gradient_tiles[Tile];
  static constexpr bool transposed_a = sizeof(T) == 2, transposed_b = transposed_a;
  static constexpr int depth = row_bytes / sizeof(T), column_blocks = shape.columns / block_lines;

  struct Place {
    int first_row, first_column, part, steps;
  };

  GradientJob(const GradientProduct& p, const PartialSums& sums, bool is_final)
      : p(p),
        partial(sums),
        is_final(is_final),
        by_tap_pitch(sums.tap_pitch),
        by_taps_across(p.windows.across.taps[0]) {
    if constexpr (transposed_a) {
      Image dy = p.dy;  // As one long row of pixels.
      dy.W = dy.pixels(), dy.H = dy.N = 1, dy.stride_h = dy.stride_n = dy.W * dy.stride_w;
      a = map_boxes(global_tensor<T>(dy), depth, 1);
      b = map_of_windows<T>(p.x, p.windows, depth);
    } else {
      a = map_boxes(global_tensor<T>(p.dy), 1, shape.rows);
      b = map_boxes(global_tensor<T>(p.x), 1, block_lines);
    }
    const int row_tiles = simt::divide_up(p.K, shape.rows);
    const int column_tiles = simt::divide_up(sums.filter_pitch, shape.columns);
    by_row_tiles = row_tiles, by_column_tiles = column_tiles, tiles = row_tiles * column_tiles * sums.parts;
  }

  __device__ Place locate(int tile) const {
    const auto [rest, column] = by_column_tiles.divide(tile);
    const auto [part, row] = by_row_tiles.divide(rest);
    return {row * shape.rows, column * shape.columns, part, p.steps_of(part)};
  }

  template <class NextStage>
  __device__ void load(const Place& place, const NextStage& next_stage) const {
    const Axis &down = p.windows.down, &across = p.windows.across;
    struct {
      int c, h, w;
    } blocks[column_blocks];
    for (int i = 0; i < column_blocks; ++i) {  // Blocks past the last tap repeat it, and are not stored.
      const auto [tap, c] =
          by_tap_pitch.divide(min(place.first_column + i * block_lines, partial.filter_pitch - block_lines));
      const auto [r, s] = by_taps_across.divide(tap);
      blocks[i] = {p.groups.start_of(place.first_row).source + c, down.offset(0, r), across.offset(0, s)};
    }
    for (int step = place.part * p.steps_per_part, end = step + place.steps; step < end; ++step) {
      const Windows::Position at = p.windows[transposed_a ? step * depth : step];
      const int h = down.start(at.p), w = across.start(at.q);
      next_stage([&](auto& stage, Barrier& full) {
        if constexpr (transposed_a) {
          for (int line = 0; line < shape.rows; line += block_lines) {
            load_box(stage.a[line], a, full, place.first_row + line, step * depth, 0, 0);
          }
          for (int i = 0; i < column_blocks; ++i) {
            load_windows(stage.b[i * block_lines], b, full, blocks[i].c, w, h, at.n, blocks[i].w, blocks[i].h);
          }
        } else {
          load_box(stage.a, a, full, at.n * depth, at.q, at.p, place.first_row);
          for (int i = 0; i < column_blocks; ++i) {
            load_box(stage.b[i * block_lines], b, full, at.n * depth, w + blocks[i].w, h + blocks[i].h, blocks[i].c);
          }
        }
      });
    }
  }

  __device__ __forceinline__ void store(const Place& place, int row, float (&sums)[shape.columns / 2]) const {
    const int k = place.first_row + row;
    if (sizeof(T) == 2 && is_final)
      return store_part<T>(partial, 0, partial.filter_pitch, k, p.K, place.first_column, sums);
    store_part<float>(partial, place.part, partial.filter_pitch, k, p.K, place.first_column, sums);
  }

  CUtensorMap a, b;
  GradientProduct p;
  PartialSums partial;
  bool is_final;
  FastDivmod by_tap_pitch, by_taps_across, by_row_tiles, by_column_tiles;
  int tiles;
};

template <class T>
void launch(const WindowProduct& product, const PartialSums& sums, int tile, const Context& context) {
  with_index<window_tiles.size()>(tile, [&]<int Tile>() {
    if constexpr (sizeof(T) == 2) {
      if (product.transposed_filters)
        return launch_job(WindowJob<T, Tile, true>(product, sums), product.windows.phases(), context);
    }
    launch_job(WindowJob<T, Tile, false>(product, sums), product.windows.phases(), context);
  });
}

template <class T>
void launch(const GradientProduct& product, const PartialSums& sums, bool is_final, int tile, const Context& context) {
  with_index<gradient_tiles.size()>(
      tile, [&]<int Tile>() { launch_job(GradientJob<T, Tile>(product, sums, is_final), 1, context); });
}

}  // namespace tierdnn::tier2::hopper
