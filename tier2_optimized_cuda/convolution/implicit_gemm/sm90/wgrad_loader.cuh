/// @file
/// The loader that makes a TMA GEMM kernel compute wgrad.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/tensor_maps.cuh"
#include "tier2_optimized_cuda/gemm/9_any_major.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

namespace tierdnn::tier2::hopper {

/// A row of A is a tap and a channel of x, and a column of B a channel of dy. A step along K is 128 bytes of windows.
/// x is A because im2col leaves it transposed, which in float only A may be.
template <class T, int Shape>
struct WgradLoader {
  using Element = T;
  static constexpr TileShape shape = tile_shapes[Shape];
  static constexpr int tile_k = row_bytes / sizeof(T), m_blocks = shape.m / tile_k;

  struct Tile {
    int m0, n0, k_tiles;  ///< Within the group.
    int group, split;
  };

  WgradLoader(const TmaWgrad& p, int splits)
      : a(p.x_is_nchw ? WindowMap{map_of_nchw<T>(p.x, p.groups.count, tile_k)}
                      : WindowMap::of<T>(p.x, p.windows, tile_k)),
        b(p.dy_is_nchw ? map_of_nchw<T>(p.dy, p.groups.count, shape.n) : map_of_pixels(p.dy)),
        transposed_a(!p.x_is_nchw),
        transposed_b(!p.dy_is_nchw),
        p(p),
        by_tap_rows(p.tap_rows),
        by_steps_per_run(simt::divide_up(p.run, tile_k)),
        by_tiles(tile_counts(p)),
        tiles(splits * static_cast<int>(volume(tile_counts(p)))) {}

  static CUtensorMap map_of_pixels(const Image& dy) {
    return map_boxes(global_tensor<T>(dy.data, {dy.C, dy.pixels(), 1, 1}, {dy.stride_w, dy.stride_w, dy.stride_w}),
                     tile_k, 1);
  }
  static Point tile_counts(const TmaWgrad& p) {
    return {p.groups.count, simt::divide_up(p.groups.results, shape.n), simt::divide_up(p.taps * p.tap_rows, shape.m)};
  }

  __device__ void prefetch_maps() const {
    prefetch(a.map);
    prefetch(b);
  }

  __device__ Tile locate(int index) const {
    const auto [split, at] = by_tiles.unflatten(index);
    return {at.w * shape.m, at.h * shape.n, p.k_tiles_of(split), at.d, split};
  }

  struct Walk {
    __device__ Walk(const WgradLoader& loader, const Tile& tile)
        : loader(loader), tile(tile), k_tile(tile.split * loader.p.k_tiles_per_split) {
      const TmaWgrad& p = loader.p;
#pragma unroll
      for (int i = 0; i < m_blocks; ++i) {  // Blocks past the last one repeat it, and are not stored.
        const auto [tap, c] = loader.by_tap_rows.divide(min(tile.m0 + i * tile_k, p.taps * p.tap_rows - tile_k));
        blocks[i] = {c, p.offset_of(tap)};
      }
    }

    __device__ void load(gemm::TmaStage<shape.m, shape.n>& stage, Barrier& full) const {
      const TmaWgrad& p = loader.p;
      const auto [run, step] = loader.by_steps_per_run.divide(k_tile);
      const int k0 = step * tile_k;
      if (p.x_is_nchw) {
#pragma unroll
        for (int i = 0; i < m_blocks; ++i)
          load_box(stage.a[i * tile_k], loader.a.map, full, k0, blocks[i].c, tile.group, run);
      } else {
        const auto [n, at] = p.windows[run * p.run + k0];
        const int first_c = tile.group * p.groups.sources;
#pragma unroll
        for (int i = 0; i < m_blocks; ++i) {
          loader.a.load(stage.a[i * tile_k], full, first_c + blocks[i].c, n, p.windows.start(at), blocks[i].offset);
        }
      }
      if (p.dy_is_nchw) return load_box(stage.b, loader.b, full, k0, tile.n0, tile.group, run);
      for (int n = 0; n < shape.n; n += tile_k) {
        load_box(stage.b[n], loader.b, full, tile.group * p.groups.results + tile.n0 + n, k0, 0, 0);
      }
    }

    __device__ void advance() { ++k_tile; }

    const WgradLoader& loader;
    const Tile tile;
    int k_tile;
    struct {
      int c;
      Point offset;
    } blocks[m_blocks];
  };

  __device__ std::int64_t row_offset(const Tile& tile, int m) const {
    const auto [tap, c] = by_tap_rows.divide(tile.m0 + m);
    return tap < p.taps && c < p.partials.tap_stride ? tap * p.partials.tap_stride + c : -1;
  }

  template <int Count>
  __device__ __forceinline__ void store(const Tile& tile, const gemm::RowOffsets& rows, int n,
                                        float (&acc)[Count]) const {
    const auto store_in = [&](auto* sums) {
      gemm::store_columns(acc, sums, (tile.group + 1) * p.groups.results, p.partials.filter_stride, rows,
                          tile.group * p.groups.results + tile.n0 + n);
    };
    if (sizeof(T) == 2 && p.is_final) return store_in(reinterpret_cast<T*>(p.partials.data));
    store_in(p.partials.at(tile.split, 0, 0, 0));
  }

  WindowMap a;
  CUtensorMap b;
  bool transposed_a, transposed_b;
  TmaWgrad p;
  FastDivmod by_tap_rows, by_steps_per_run;
  PointDivmod by_tiles;
  int tiles;
};

template <class T>
void launch_wgrad(const TmaWgrad& p, int tile, const Context& context) {
  const bool spread = p.k_tiles_per_split >= tuning::steps_worth_spreading;
  with_index<tile_shapes.size()>(tile, [&]<int Shape>() {
    gemm::any_major::launch(WgradLoader<T, Shape>(p, std::max(p.partials.splits, 1)), context, spread);
  });
}

}  // namespace tierdnn::tier2::hopper
