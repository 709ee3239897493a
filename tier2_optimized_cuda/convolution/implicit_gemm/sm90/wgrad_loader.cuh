/// @file
/// The loader that makes a TMA GEMM kernel compute wgrad.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/tensor_maps.cuh"
#include "tier2_optimized_cuda/gemm/7_warp_specialized.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"

namespace tierdnn::tier2::hopper {

/// A row of A is a channel of dy, and a column of B a tap and a channel of x.
///
/// In 16 bits a step along K is 64 windows, and wgmma reads both tiles transposed. Float operands come with the batch
/// innermost instead, and a step is one window position in 32 images.
template <class T, int Shape>
struct WgradLoader {
  using Element = T;
  static constexpr TileShape shape = wgrad_tiles[Shape];
  static constexpr bool transposed_a = sizeof(T) == 2, transposed_b = transposed_a;
  static constexpr int tile_k = row_bytes / sizeof(T), n_blocks = shape.n / block_channels;

  struct Tile {
    int m0, n0, k_tiles, split;
  };

  WgradLoader(const WgradGemm& p, bool is_final)
      : p(p), is_final(is_final), by_tap_stride(p.partials.tap_stride), by_taps_across(p.windows.across.taps[0]) {
    if constexpr (transposed_a) {
      Image dy = p.dy;  // As one long row of pixels.
      dy.W = dy.pixels();
      dy.H = dy.N = 1;
      dy.stride_h = dy.stride_n = dy.W * dy.stride_w;
      a = map_boxes(global_tensor<T>(dy), tile_k, 1);
      b = im2col_map<T>(p.x, p.windows, tile_k);
    } else {
      a = map_boxes(global_tensor<T>(p.dy), 1, shape.m);
      b = map_boxes(global_tensor<T>(p.x), 1, block_channels);
    }
    const int m_tiles = simt::divide_up(p.filters, shape.m);
    const int n_tiles = simt::divide_up(p.partials.filter_stride, shape.n);
    by_m_tiles = m_tiles;
    by_n_tiles = n_tiles;
    tiles = m_tiles * n_tiles * p.partials.splits;
  }

  __device__ void prefetch_maps() const {
    prefetch(a);
    prefetch(b);
  }

  __device__ Tile locate(int index) const {
    const auto [rest, n_tile] = by_n_tiles.divide(index);
    const auto [split, m_tile] = by_m_tiles.divide(rest);
    return {m_tile * shape.m, n_tile * shape.n, p.k_tiles_of(split), split};
  }

  struct Walk {
    __device__ Walk(const WgradLoader& loader, const Tile& tile)
        : loader(loader), m0(tile.m0), k_tile(tile.split * loader.p.k_tiles_per_split) {
      const WgradGemm& p = loader.p;
      for (int i = 0; i < n_blocks; ++i) {  // Blocks past the last tap repeat it, and are not stored.
        const int n = min(tile.n0 + i * block_channels, p.partials.filter_stride - block_channels);
        const auto [tap, c] = loader.by_tap_stride.divide(n);
        const auto [r, s] = loader.by_taps_across.divide(tap);
        blocks[i] = {p.groups.start_of(m0).source + c, p.windows.down.offset(0, r), p.windows.across.offset(0, s)};
      }
    }

    __device__ void load_next(gemm::SwizzledStage<WgradLoader>& stage, Barrier& full) {
      const Windows& windows = loader.p.windows;
      const Windows::Position at = windows[transposed_a ? k_tile * tile_k : k_tile];
      const int h = windows.down.start(at.p), w = windows.across.start(at.q);
      if constexpr (transposed_a) {
        for (int m = 0; m < shape.m; m += 64) load_box(stage.a[m], loader.a, full, m0 + m, k_tile * tile_k, 0, 0);
        for (int i = 0; i < n_blocks; ++i) {
          load_windows(stage.b[i * block_channels], loader.b, full, blocks[i].c, w, h, at.n, blocks[i].w, blocks[i].h);
        }
      } else {
        load_box(stage.a, loader.a, full, at.n * tile_k, at.q, at.p, m0);
        for (int i = 0; i < n_blocks; ++i) {
          load_box(stage.b[i * block_channels], loader.b, full, at.n * tile_k, w + blocks[i].w, h + blocks[i].h,
                   blocks[i].c);
        }
      }
      ++k_tile;
    }

    const WgradLoader& loader;
    int m0, k_tile;
    struct {
      int c, h, w;
    } blocks[n_blocks];
  };

  __device__ __forceinline__ void store(const Tile& tile, int m, float (&acc)[shape.n / 2]) const {
    const int k = tile.m0 + m, N = p.partials.filter_stride;
    const auto row = [&](int i) { return i < p.filters ? std::int64_t{i} * N : -1; };
    if (sizeof(T) == 2 && is_final) {
      return gemm::store_vectors(acc, reinterpret_cast<T*>(p.partials.data), N, {row(k), row(k + 8)}, tile.n0);
    }
    gemm::store_vectors(acc, p.partials.at(tile.split, 0, 0, 0), N, {row(k), row(k + 8)}, tile.n0);
  }

  CUtensorMap a, b;
  WgradGemm p;
  bool is_final;
  FastDivmod by_tap_stride, by_taps_across, by_m_tiles, by_n_tiles;
  int tiles;
};

template <class T>
void launch_wgrad(const WgradGemm& p, bool is_final, int tile, const Context& context) {
  with_index<wgrad_tiles.size()>(
      tile, [&]<int Shape>() { gemm::warp_specialized::launch(WgradLoader<T, Shape>(p, is_final), context); });
}

}  // namespace tierdnn::tier2::hopper
