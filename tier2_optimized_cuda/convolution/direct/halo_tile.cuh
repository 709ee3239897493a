/// @file
/// Tiles of windows and their halos, for the direct rungs.
#pragma once

#include "tier2_optimized_cuda/convolution/common/indexing.cuh"
#include "tier2_optimized_cuda/convolution/common/windows.cuh"

namespace tierdnn::tier2 {

/// A size in images (`d`), rows and columns.
struct Box {
  Box(Point size) : size(size), count(static_cast<int>(volume(size))), divisor(size) {}
  constexpr int index(Point at) const { return (at.d * size.h + at.h) * size.w + at.w; }

  Point size;
  int count;
  PointDivmod divisor;
};

/// The windows in tiles. A tile's halo is the box of source pixels that its windows cover.
struct HaloTiling {
  /// Tiles have at most `most_windows`. They take several images only if these are small.
  static Point tile_size(const Windows& windows, int images, int most_windows, int widest = 32) {
    const int columns = even_piece(windows.across.positions, widest);
    const int rows = even_piece(windows.down.positions, most_windows / columns);
    return {even_piece(images, most_windows / (rows * columns)), rows, columns};
  }
  static std::int64_t halo_pixels(const Windows& windows, Point tile) {
    const auto span = [](const WindowAxis& axis, std::int64_t count) {
      return (count - 1) * axis.stride + axis.reach + 1;
    };
    return tile.d * span(windows.down, tile.h) * span(windows.across, tile.w);
  }
  static Point tile_counts(const Windows& windows, int images, Point tile) {
    return (Point{images, windows.down.positions, windows.across.positions} + tile - 1) / tile;
  }

  HaloTiling(const Windows& windows, int images, Point size)
      : stride{1, windows.down.stride, windows.across.stride},
        corner{0, windows.down.corner, windows.across.corner},
        all{images, windows.down.positions, windows.across.positions},
        tile(size),
        halo((size - 1) * stride + Point{1, windows.down.reach + 1, windows.across.reach + 1}),
        tiles(tile_counts(windows, images, size)) {}

  __device__ Point first_window(int index) const { return tiles.divisor.unflatten(index).at * tile.size; }
  __device__ Point first_pixel(Point window) const { return window * stride + corner; }

  Point stride, corner, all;
  Box tile, halo, tiles;
};

/// How many vectors of four channels a block of the `direct` rung may keep in shared memory.
inline constexpr int shared_vectors = 48 * 1024 / sizeof(float4);

/// Channels c to c + 3 of a pixel, with zeros from channel `end` on.
template <class T>
__device__ float4 four_channels(const Image& image, int n, int c, int end, int h, int w) {
  const T* pixel = &image.at<T>(n, c, h, w);
  const auto channel = [&](int i) { return c + i < end ? widen(pixel[i * image.stride_c]) : 0; };
  return {channel(0), channel(1), channel(2), channel(3)};
}

// [load]
/// The whole block fills `vectors` boxes, one for every four channels from `c` on. Pixels outside the image are zero.
/// `gap` vectors are left free after each box.
template <class T>
__device__ void load_boxes(float4* boxes, const Box& box, int vectors, const Image& image, Point first, int c, int end,
                           int gap = 0) {
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
#pragma unroll 4
  for (int i = thread; i < vectors * box.count; i += threads) {
    const auto [vector, offset] = box.divisor.unflatten(i);
    const Point at = first + offset;
    const bool exists = at.d < image.N && image.contains(at.h, at.w);
    boxes[i + vector * gap] = four_channels<T>(image, at.d, c + 4 * vector, exists ? end : 0, at.h, at.w);
  }
}
// [load]

}  // namespace tierdnn::tier2
