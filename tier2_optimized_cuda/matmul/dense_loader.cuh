/// @file
/// The loader that makes a `cp.async` GEMM kernel multiply plain matrices.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/gemm/tile/stage.cuh"
#include "tier2_optimized_cuda/matmul/dense_gemm.cuh"

namespace tierdnn::tier2::matmul {

inline constexpr gemm::TileShape cp_async_tile{128, 64, 3};

// [loader]
/// The whole block starts copying `Rows` x `Columns` entries of a matrix, from (row0, column0) on, into a tile that
/// lies the same way. Neighbouring threads take neighbouring vectors. Those past an edge arrive as zeros.
template <int Rows, int Columns, class T, int Size, gemm::Major major>
__device__ void start_copy(gemm::SharedTile<T, Size, major>& tile, const Matrices& from, BatchIndex batch, int row0,
                           int column0) {
  constexpr int vectors = Columns / full_width<T>, rows_at_once = gemm::threads / vectors;
  const int row = threadIdx.x / vectors, column = threadIdx.x % vectors * full_width<T>;
  const T* first = &from.at<T>(batch, row0 + row, 0) + column0 + column;
#pragma unroll
  for (int i = 0; i < Rows; i += rows_at_once) {
    simt::copy_async_16(&tile.elements[(row + i) * tile.pitch + column], first + i * from.row_stride,
                        row0 + row + i < from.rows && column0 + column < from.columns);
  }
}

template <class T, gemm::Major MajorB>
struct DenseLoader {
  using Params = DenseGemm;
  using Stage = gemm::Stage<T, cp_async_tile.m, cp_async_tile.n, gemm::Major::k, MajorB>;
  using Accumulator = float;
  using Result = T;

  __device__ explicit DenseLoader(const Params& p)
      : p(p), output(p.output), tile(p.locate(blockIdx.x)), n0(tile.n0), k_tiles(tile.k_tiles) {}

  __device__ void load(Stage& stage, int k_tile) const {
    const int k0 = (tile.first_k_tile + k_tile) * Stage::tile_k;
    start_copy<Stage::tile_m, Stage::tile_k>(stage.a, p.a, tile.batch, tile.m0, k0);
    if constexpr (MajorB == gemm::Major::k) {
      start_copy<Stage::tile_n, Stage::tile_k>(stage.b, p.b, tile.batch, n0, k0);
    } else {
      start_copy<Stage::tile_k, Stage::tile_n>(stage.b, p.b, tile.batch, k0, n0);
    }
  }

  __device__ std::int64_t row_offset(int m) const { return p.row_offset(tile, m); }

  const Params& p;
  const gemm::Output& output;
  const DenseGemm::Tile tile;
  const int n0, k_tiles;
};
// [loader]

/// Calls `body<Loader>()`.
template <class T, class Body>
void with_loader(const DenseGemm& p, const Body& body) {
  if (p.b_is_k_major) return body.template operator()<DenseLoader<T, gemm::Major::k>>();
  body.template operator()<DenseLoader<T, gemm::Major::mn>>();
}

}  // namespace tierdnn::tier2::matmul
