/// @file
/// Boxes of cells in shared memory, for the direct rungs.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"

namespace tierdnn::tier2 {

/// A size in images (`d`), rows and columns.
struct Box {
  Box(Point size) : size(size), cells(static_cast<int>(volume(size))), divisor(size) {}
  constexpr int index(Point at) const { return (at.d * size.h + at.h) * size.w + at.w; }

  Point size;
  int cells;
  PointDivmod divisor;
};

/// The windows in tiles. A tile's halo is the box of source cells that its windows cover.
struct Tiling {
  /// Tiles have at most `most_windows`. They take several images only if these are small.
  static Point tile_size(const Windows& windows, int images, int most_windows, int widest = 32) {
    const int columns = even_piece(windows.across.positions, widest);
    const int rows = even_piece(windows.down.positions, most_windows / columns);
    return {even_piece(images, most_windows / (rows * columns)), rows, columns};
  }
  static std::int64_t halo_cells(const Windows& windows, Point tile) {
    const auto span = [](const Axis& axis, std::int64_t count) { return (count - 1) * axis.stride + axis.reach + 1; };
    return tile.d * span(windows.down, tile.h) * span(windows.across, tile.w);
  }
  static Point tile_counts(const Windows& windows, int images, Point tile) {
    return (Point{images, windows.down.positions, windows.across.positions} + tile - 1) / tile;
  }

  Tiling(const Windows& windows, int images, Point size)
      : stride{1, windows.down.stride, windows.across.stride},
        corner{0, windows.down.corner, windows.across.corner},
        all{images, windows.down.positions, windows.across.positions},
        tile(size),
        halo((size - 1) * stride + Point{1, windows.down.reach + 1, windows.across.reach + 1}),
        tiles(tile_counts(windows, images, size)) {}

  __device__ Point first_window(int index) const { return tiles.divisor.unflatten(index).at * tile.size; }
  __device__ Point first_cell(Point window) const { return window * stride + corner; }

  Point stride, corner, all;
  Box tile, halo, tiles;
};

/// Channels c to c + 3 of a cell, with zeros from channel `end` on.
template <class T>
__device__ float4 four_channels(const Image& image, int n, int c, int end, int h, int w) {
  const T* cell = &image.at<T>(n, c, h, w);
  const auto channel = [&](int i) { return c + i < end ? widen(cell[i * image.stride_c]) : 0; };
  return {channel(0), channel(1), channel(2), channel(3)};
}

// [load]
/// The whole block fills `vectors` boxes, one for every four channels from `c` on. Cells outside the image are zero.
/// `gap` vectors are left free after each box.
template <class T>
__device__ void load_boxes(float4* boxes, const Box& box, int vectors, const Image& image, Point first, int c, int end,
                           int gap = 0) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
#pragma unroll 4
  for (int i = thread; i < vectors * box.cells; i += threads) {
    const auto [vector, offset] = box.divisor.unflatten(i);
    const Point at = first + offset;
    const bool exists = at.d < image.N && image.contains(at.h, at.w);
    boxes[i + vector * gap] = four_channels<T>(image, at.d, c + 4 * vector, exists ? end : 0, at.h, at.w);
  }
}
// [load]

}  // namespace tierdnn::tier2
