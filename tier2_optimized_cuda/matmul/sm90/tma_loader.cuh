/// @file
/// The loader that makes a TMA GEMM kernel multiply plain matrices.
#pragma once

#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"
#include "tier2_optimized_cuda/gemm/tile/swizzled_stage.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tma_gemm.cuh"

namespace tierdnn::tier2::matmul {

using namespace simt::hopper;

// [loader]
template <class T, int TileM, int TileN, int BlocksPerSm, bool TransposedB>
struct TmaLoader {
  using Element = T;
  using Tile = DenseGemm::Tile;
  static constexpr gemm::TileShape shape{TileM, TileN, BlocksPerSm};
  static constexpr bool transposed_a = false, transposed_b = TransposedB;
  static constexpr int tile_k = row_bytes / sizeof(T);

  explicit TmaLoader(const DenseGemm& p)
      : a(map_of(p.a, p.type, shape.m)),
        b(map_of(p.b, p.type, transposed_b ? tile_k : shape.n)),
        p(p),
        tiles(p.tiles) {}

  __device__ Tile locate(int index) const { return p.locate(index); }

  struct Walk {
    __device__ Walk(const TmaLoader& loader, const Tile& tile)
        : loader(loader), tile(tile), k0(tile.first_k_tile * tile_k) {}

    __device__ void load_next(gemm::SwizzledStage<TmaLoader>& stage, Barrier& full) {
      // TMA is given a box's corner, and fills what lies past an edge with zeros.
      const auto load = [&](void* to, const CUtensorMap& map, const Matrices& from, int row, int column) {
        const auto [outer, inner] = tile.batch;
        load_box(to, map, full, column, row, min(inner, from.inner - 1), min(outer, from.outer - 1));
      };
      load(stage.a, loader.a, loader.p.a, tile.m0, k0);
      if constexpr (transposed_b) {
        for (int n = 0; n < shape.n; n += 64) load(stage.b[n], loader.b, loader.p.b, k0, tile.n0 + n);
      } else {
        load(stage.b, loader.b, loader.p.b, tile.n0, k0);
      }
      k0 += tile_k;
    }

    const TmaLoader& loader;
    const Tile tile;
    int k0;
  };
  // [loader]

  __device__ void prefetch_maps() const {
    prefetch(a);
    prefetch(b);
  }

  __device__ __forceinline__ void store(const Tile& tile, int m, float (&acc)[shape.n / 2]) const {
    gemm::store_fragments<T>(acc, p.output, {p.row_offset(tile, m), p.row_offset(tile, m + 8)}, tile.n0);
  }

  CUtensorMap a, b;
  DenseGemm p;
  int tiles;
};

}  // namespace tierdnn::tier2::matmul
