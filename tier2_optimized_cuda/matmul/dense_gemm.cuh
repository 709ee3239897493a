/// @file
/// Matmul for the GEMM kernels that load 16-byte vectors: their parameter, and the steps around their launch.
#pragma once

#include "tier2_optimized_cuda/gemm/tile/output.cuh"
#include "tier2_optimized_cuda/matmul/matrices.cuh"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2::matmul {

struct DenseGemm {
  struct Tile {
    int m0, n0, first_k_tile, k_tiles, split;
    BatchIndex batch;
  };

  /// Tiles that read the same rows of A are neighbours, so that they meet in the L2 cache.
  __device__ Tile locate(int index) const {
    const auto [tile_row, n_tile] = by_n_tiles.divide(index);
    const auto [copy, m_tile] = by_m_tiles.divide(tile_row);
    const auto [split, batch] = by_batches.divide(copy);
    const int first_k_tile = split * k_tiles_per_split;
    return {
        m_tile * shape.m,      n_tile * shape.n, first_k_tile, min(k_tiles_per_split, k_tiles - first_k_tile), split,
        by_inner.divide(batch)};
  }

  __device__ std::int64_t row_offset(const Tile& tile, int m) const {
    return tile.m0 + m < c.rows ? tile.split * split_stride + c.offset(tile.batch, tile.m0 + m, 0) : -1;
  }

  cudnnDataType_t type;
  /// Both have rows of aligned vectors. `a` is M x K. `b` is N x K if it is K-major, and otherwise K x N.
  Matrices a, b;
  bool b_is_k_major;
  Matrices c;
  std::int64_t split_stride;
  gemm::Output output;

  gemm::TileShape shape;
  int tiles, k_tiles, k_tiles_per_split;
  FastDivmod by_n_tiles, by_m_tiles, by_batches, by_inner;
};

/// One of the GEMM kernels, with its dense loader, for one problem.
struct MainLoop {
  void (*launch)(const DenseGemm&, const Context&);
  gemm::TileShape shape;
  bool takes_n_major_b;
  int splits;
  double cost;
};

/// The number of steps along K, which are 128 bytes long in every such kernel.
inline int k_tiles_of(const Matmul& p) { return simt::divide_up(p.K(), 128 / size_of(p.a.type)); }

inline double tiles_of(const Matmul& p, gemm::TileShape shape) {
  return 1.0 * p.batches() * simt::divide_up(p.M(), shape.m) * simt::divide_up(p.N(), shape.n);
}

/// What all those kernels need.
Support can_load_vectors(const Matmul& p);

/// Any copies of the operands, and then the main loop, which stores in `c` through `epilogue`.
void schedule_main_loop(const Matmul& p, const MainLoop& loop, const Matrices& c, std::int64_t split_stride,
                        const FusedEpilogue& epilogue, Schedule& schedule);

/// The whole problem, with K in one piece.
void schedule_whole(const Matmul& p, const MainLoop& loop, Schedule& schedule);

/// With `split_k`, each has enough splits to fill the GPU.
MainLoop double_buffered_loop(const Matmul& p, const Context& context, bool split_k);
MainLoop mma_sync_loop(const Matmul& p, const Context& context, bool split_k);
MainLoop warp_specialized_loop(const Matmul& p, const Context& context, bool split_k);
int splits_for(const Matmul& p, gemm::TileShape shape, const Context& context);

template <MainLoop (*loop_for)(const Matmul&, const Context&, bool)>
void schedule_unsplit(const Matmul& p, Schedule& schedule) {
  schedule_whole(p, loop_for(p, schedule.context, false), schedule);
}

}  // namespace tierdnn::tier2::matmul
