/// @file
/// Matmul for the rungs from `tma_store` up: their kernels' parameter, and the steps around their launch.
#pragma once

#include "simt/cluster.cuh"
#include "tier2_optimized_cuda/matmul/layer_epilogue.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tile_order.cuh"
#include "tier2_optimized_cuda/tuning/matmul.hpp"

namespace tierdnn::tier2::matmul {

using namespace simt::hopper;

/// Describes a batch of matrices to TMA, for boxes of `rows` rows of 128 bytes.
CUtensorMap map_of(const Matrices& matrices, cudnnDataType_t type, int rows);

/// TMA rounds floats to TF32 as it copies them. Those that must keep their bits are described to it as two of these.
using Cell = Half;

/// A or B. Its *rows* are A's rows or B's columns, and each has all of K.
struct TmaOperand {
  CUtensorMap map;
  bool is_transposed;  ///< Whether it is M-major or N-major, and so is loaded in blocks of 64 x 64.
  int last_outer, last_inner;
};

struct TmaGemm {
  struct Tile {
    int m0, n0, first_k_tile;
    int first_row;       ///< The rows from m0 up to this one are another tile's to store.
    BatchIndex batch;    ///< Of the operands.
    BatchIndex c_batch;  ///< The splits of K follow each other along C's outer axis.
  };

  /// The blocks of a cluster take tiles that lie above each other, by `rank`. The lower may be past C's edge.
  __device__ Tile locate(int index, int rank = 0) const {
    const TileOrder::Place place = order[index];
    const BatchIndex c_batch = by_inner.divide(place.copy);
    const auto [split, outer] = by_outer.divide(c_batch.quotient);
    // TMA is slow at filling rows with zeros, so a tile that would overhang C is moved up.
    const int first_row = (place.row * tiling.cluster + rank) * tiling.m;
    return {min(first_row, last_m0),
            place.column * tiling.n,
            split * k_tiles,
            first_row,
            {outer, c_batch.remainder},
            c_batch};
  }

  __device__ void prefetch_maps() const {
    prefetch(a.map);
    prefetch(b.map);
  }

  TmaOperand a, b;
  CUtensorMap c_map;  ///< In cells, whatever C's type. It is set only if `c_has_vectors`.
  Matrices c;
  bool c_has_vectors;
  LayerEpilogue epilogue;
  bool is_plain;  ///< Whether C has vectors, of the operands' type, and the epilogue does nothing.

  tuning::Tiling tiling;
  int tiles;    ///< Or for clusters, their stacks of tiles.
  int k_tiles;  ///< The steps of each. A last split that has fewer goes on past K's end, through zeros.
  int last_m0;
  TileOrder order;
  FastDivmod by_inner, by_outer;
};

/// One of those kernels, compiled for one tiling.
struct TmaKernel {
  tuning::Tiling tiling;
  void (*launch)(const TmaGemm&, cudnnDataType_t, const Context&);
};

/// What they all need. No accumulator may take more than `longest_sum` terms.
Support fits_tma_gemm(const Matmul& p, const Context& context, int longest_sum);
/// For those that use wgmma.
Support tma_gemm_applies(const Matmul& p, const Context& context);

/// Any copies of the operands, the cheapest of the kernels with its best number of splits, and the sum of those.
void schedule_tma_gemm(const Matmul& p, std::initializer_list<TmaKernel> kernels, Schedule& schedule);

}  // namespace tierdnn::tier2::matmul
