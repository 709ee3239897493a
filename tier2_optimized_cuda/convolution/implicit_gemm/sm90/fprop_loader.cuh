/// @file
/// The loader that makes a TMA GEMM kernel compute fprop or dgrad.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/tensor_maps.cuh"
#include "tier2_optimized_cuda/gemm/9_any_major.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

namespace tierdnn::tier2::hopper {

/// A row of A is a window, and a column of B a filter. A step along K is 128 bytes of the channels of one tap.
template <class T, int Shape>
struct FpropLoader {
  using Element = T;
  static constexpr TileShape shape = tile_shapes[Shape];
  static constexpr int tile_k = row_bytes / sizeof(T);

  struct Tile {
    int m0, n0, k_tiles;  ///< n0 counts within the group.
    int group, split;
    Point phase;
  };

  FpropLoader(const FpropGemm& p, const PartialSums& partials, int splits)
      : a(p.transposed.source ? WindowMap{map_of_nchw<T>(p.source, p.groups.count, tile_k)}
                              : WindowMap::of<T>(p.source, p.windows, shape.m)),
        b(map_of_filters<T>(p, p.transposed.filters ? tile_k : shape.n)),
        transposed_a(p.transposed.source),
        transposed_b(p.transposed.filters),
        p(p),
        partials(partials),
        steps_per_tap(simt::divide_up(p.groups.sources, tile_k)),
        steps_per_split(simt::divide_up(p.windows.most_taps() * steps_per_tap, splits)),
        by_steps_per_tap(steps_per_tap),
        by_image_rows(rows_of(p) / p.source.N),
        by_taps(p.filters.size()),
        by_tiles(tile_counts(p)),
        tiles(splits * static_cast<int>(volume(tile_counts(p))) * p.windows.phases()) {}

  static Point tile_counts(const FpropGemm& p) {
    return {simt::divide_up(rows_of(p), shape.m), p.groups.count, simt::divide_up(p.groups.results, shape.n)};
  }

  __device__ void prefetch_maps() const {
    prefetch(a.map);
    prefetch(b);
  }

  /// Tiles that read the same windows are neighbours, so that they meet in the L2 cache.
  __device__ Tile locate(int index) const {
    const auto [plain_index, phase] = p.windows.by_phases.unflatten(index);
    const auto [split, at] = by_tiles.unflatten(plain_index);
    const Point taps = p.windows.taps(phase);
    const int k_tiles = min(taps.d * taps.h * taps.w * steps_per_tap - split * steps_per_split, steps_per_split);
    return {at.d * shape.m, at.w * shape.n, k_tiles, at.h, split, phase};
  }

  // [walk]
  /// K runs over the taps, and within each over the channels.
  struct Walk {
    __device__ Walk(const FpropLoader& loader, const Tile& tile)
        : loader(loader), tile(tile), first(loader.p.windows[tile.m0]) {
      first.at = loader.p.windows.start(first.at);
      const auto [taps_before, steps_before] = loader.by_steps_per_tap.divide(tile.split * loader.steps_per_split);
      tap = loader.by_taps.unflatten(taps_before).at;
      start_tap();
      c = steps_before * tile_k;
    }

    __device__ void load(gemm::TmaStage<shape.m, shape.n>& stage, Barrier& full) const {
      const FpropGemm& p = loader.p;
      if (loader.transposed_a) {
        load_pixels(stage.a, full);
      } else {
        loader.a.load(stage.a, full, tile.group * p.groups.sources + c, first.outer, first.at, offset);
      }
      if (loader.transposed_b) {
        for (int n = 0; n < shape.n; n += tile_k)
          load_box(stage.b[n], loader.b, full, tile.n0 + n, c, weight, tile.group);
      } else {
        load_box(stage.b, loader.b, full, c, tile.n0, weight, tile.group);
      }
    }

    __device__ void advance() {
      c += tile_k;
      if (c < loader.p.groups.sources) return;
      tap = next_point(tap, loader.p.windows.taps(tile.phase));
      start_tap();
    }
    // [walk]

    // [planar]
    /// Pointwise in NCHW, A needs no windows. It is boxes of the source, in which each channel has a run of pixels.
    __device__ void load_pixels(char (&rows)[shape.m][row_bytes], Barrier& full) const {
      for (int m = 0; m < shape.m; m += tile_k) {
        const auto [n, pixel] = loader.by_image_rows.divide(tile.m0 + m);
        load_box(rows[m], loader.a.map, full, pixel, c, tile.group, n);
      }
    }
    // [planar]

    __device__ void start_tap() {
      c = 0;
      offset = loader.p.windows.offset(tile.phase, tap);
      weight = flatten(loader.p.windows.tap(tile.phase, tap), loader.p.filters.size());
    }

    const FpropLoader& loader;
    const Tile tile;
    Pair first;
    Point tap, offset;
    int c, weight;
  };

  /// Where the tile's row `m` goes, in the result or in a split. It is negative if the row goes nowhere.
  __device__ std::int64_t row_offset(const Tile& tile, int m) const {
    const int window = window_of(tile.m0 + m);
    if (partials.splits == 0) return p.row_offset(p.windows[window], tile.phase);
    return window < p.windows.count ? std::int64_t{window} * partials.tap_stride : -1;
  }

  /// The sums are those from the tile's column `n` on.
  template <int Count>
  __device__ __forceinline__ void store(const Tile& tile, const gemm::RowOffsets& rows, int n,
                                        float (&acc)[Count]) const {
    const int n0 = tile.group * p.groups.results + tile.n0 + n, end = (tile.group + 1) * p.groups.results;
    if (partials.splits > 0) return gemm::store_vectors(acc, partials.at(tile.split, 0, 0, 0), end, rows, n0);
    if (p.phases_apart && tile.k_tiles == 0) return;
    gemm::Output output = p.output;
    output.N = end;
    gemm::store_fragments<T>(acc, output, rows, n0);
  }

  /// A row that only fills up a block gets the number after the last.
  __device__ int window_of(int row) const {
    if (!transposed_a) return row;
    const auto [n, pixel] = by_image_rows.divide(row);
    return pixel < p.source.plane() ? n * p.source.plane() + pixel : p.windows.count;
  }

  WindowMap a;
  CUtensorMap b;
  bool transposed_a, transposed_b;
  FpropGemm p;
  PartialSums partials;
  int steps_per_tap, steps_per_split;
  FastDivmod by_steps_per_tap, by_image_rows;
  PointDivmod by_taps, by_tiles;
  int tiles;
};

template <class T>
void launch_fprop(const FpropGemm& p, const PartialSums& partials, int tile, const Context& context) {
  with_index<tile_shapes.size()>(tile, [&]<int Shape>() {
    const FpropLoader<T, Shape> loader(p, partials, std::max(partials.splits, 1));
    const bool spread = loader.steps_per_split >= tuning::steps_worth_spreading;
    gemm::any_major::launch(loader, context, spread, p.windows.phases());
  });
}

}  // namespace tierdnn::tier2::hopper
