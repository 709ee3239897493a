/// @file
/// The loader that makes a TMA GEMM kernel compute fprop or dgrad.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/tensor_maps.cuh"
#include "tier2_optimized_cuda/gemm/7_warp_specialized.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"

namespace tierdnn::tier2::hopper {

/// A row of A is a window, and a column of B a filter. A step along K is 128 bytes of the channels of one tap.
template <class T, int Shape, bool TransposedFilters>
struct FpropLoader {
  using Element = T;
  static constexpr TileShape shape = fprop_tiles[Shape];
  static constexpr bool transposed_a = false, transposed_b = TransposedFilters;
  static constexpr int tile_k = row_bytes / sizeof(T);

  struct Tile {
    int m0, n0, k_tiles;
    int phase_down, phase_across, split, first_c, end_c;
  };

  FpropLoader(const FpropGemm& p, const PartialSums& partials)
      : a(im2col_map<T>(p.source, p.windows, shape.m)),
        b(map_boxes(global_tensor<T>(p.filters), 1, transposed_b ? tile_k : shape.n)),
        p(p),
        partials(partials),
        channels_per_split(round_up(simt::divide_up(p.groups.sources, std::max(partials.splits, 1)), tile_k)),
        by_phases_across(p.windows.across.phases),
        by_phases_down(p.windows.down.phases) {
    const int m_tiles = simt::divide_up(p.windows.count, shape.m), n_tiles = simt::divide_up(p.output.N, shape.n);
    by_m_tiles = m_tiles;
    by_n_tiles = n_tiles;
    tiles = std::max(partials.splits, 1) * m_tiles * n_tiles * p.windows.phases();
  }

  __device__ void prefetch_maps() const {
    prefetch(a);
    prefetch(b);
  }

  /// Tiles that read the same windows are neighbours, so that they meet in the L2 cache.
  __device__ Tile locate(int index) const {
    const auto [rest, across] = by_phases_across.divide(index);
    const auto [plain_index, down] = by_phases_down.divide(rest);
    const auto [rows_before, n_tile] = by_n_tiles.divide(plain_index);
    const auto [split, m_tile] = by_m_tiles.divide(rows_before);
    const int first_c = split * channels_per_split, end_c = min(first_c + channels_per_split, p.groups.sources);
    const int taps = p.windows.down.taps[down] * p.windows.across.taps[across];
    const int k_tiles = taps * simt::divide_up(end_c - first_c, tile_k);
    return {m_tile * shape.m, n_tile * shape.n, k_tiles, down, across, split, first_c, end_c};
  }

  // [walk]
  /// K runs over the taps, and within each over the channels.
  struct Walk {
    __device__ Walk(const FpropLoader& loader, const Tile& tile)
        : loader(loader), tile(tile), first(loader.p.windows[tile.m0]), origin(loader.p.origin_of(tile.n0)) {
      start_tap();
    }

    __device__ void load_next(gemm::SwizzledStage<FpropLoader>& stage, Barrier& full) {
      const WindowAxis &down = loader.p.windows.down, &across = loader.p.windows.across;
      // One instruction fetches this tap's pixel from each of the tile's windows.
      load_windows(stage.a, loader.a, full, origin.source_c + c, across.start(first.q), down.start(first.p), first.n,
                   offset_w, offset_h);
      if constexpr (transposed_b) {
        for (int n = 0; n < shape.n; n += 64) {
          load_box(stage.b[n], loader.b, full, origin.filter_n + n, s, r, origin.filter_c + c);
        }
      } else {
        load_box(stage.b, loader.b, full, origin.filter_c + c, s, r, origin.filter_n);
      }

      c += tile_k;
      if (c < tile.end_c) return;
      if (++tap_across == across.taps[tile.phase_across]) {
        tap_across = 0;
        ++tap_down;
      }
      start_tap();
    }
    // [walk]

    __device__ void start_tap() {
      const WindowAxis &down = loader.p.windows.down, &across = loader.p.windows.across;
      c = tile.first_c;
      r = down.tap(tile.phase_down, tap_down);
      s = across.tap(tile.phase_across, tap_across);
      offset_h = down.offset(tile.phase_down, tap_down);
      offset_w = across.offset(tile.phase_across, tap_across);
    }

    const FpropLoader& loader;
    const Tile tile;
    const Windows::Position first;
    const FpropGemm::Origin origin;
    int tap_down = 0, tap_across = 0;
    int c, r, s, offset_h, offset_w;
  };

  __device__ __forceinline__ void store(const Tile& tile, int m, float (&acc)[shape.n / 2]) const {
    const int window = tile.m0 + m;
    if (partials.splits > 0) {
      const auto row = [&](int i) { return i < p.windows.count ? std::int64_t{i} * partials.tap_stride : -1; };
      return gemm::store_vectors(acc, partials.at(tile.split, 0, 0, 0), partials.tap_stride,
                                 {row(window), row(window + 8)}, tile.n0);
    }
    if (p.phases_apart && tile.k_tiles == 0) return;
    const auto row = [&](int i) { return p.row_offset(i, tile.phase_down, tile.phase_across); };
    gemm::store_fragments<T>(acc, p.output, {row(window), row(window + 8)}, tile.n0);
  }

  CUtensorMap a, b;
  FpropGemm p;
  PartialSums partials;
  int channels_per_split;
  FastDivmod by_phases_across, by_phases_down, by_m_tiles, by_n_tiles;
  int tiles;
};

template <class T>
void launch_fprop(const FpropGemm& p, const PartialSums& partials, int tile, const Context& context) {
  using gemm::warp_specialized::launch;
  with_index<fprop_tiles.size()>(tile, [&]<int Shape>() {
    if constexpr (sizeof(T) == 2) {
      if (p.transposed_filters) return launch(FpropLoader<T, Shape, true>(p, partials), context, p.windows.phases());
    }
    launch(FpropLoader<T, Shape, false>(p, partials), context, p.windows.phases());
  });
}

}  // namespace tierdnn::tier2::hopper
