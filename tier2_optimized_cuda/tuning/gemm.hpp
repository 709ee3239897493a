/// @file
/// How many microseconds each GEMM kernel should take.
#pragma once

#include "simt/blas.hpp"
#include "tier2_optimized_cuda/gemm/tile/tile_shape.hpp"
#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {

/// `batch` products by cuBLAS.
struct LibraryGemm {
  double m, n, k, batch;
  int element_bytes;
  bool allow_tf32;
  bool rows_are_aligned = true;
  double bytes = 0;  ///< What they move, if they share an operand.
};
/// For the narrow matrices that convolutions make.
double cublas(const Device& device, const LibraryGemm& gemm);
/// For tensors as they lie, whose rows all start on multiples of `alignment` bytes, up to 16.
double cublas_pointwise(const Device& device, const LibraryGemm& gemm, int alignment);
/// For a matmul, which is the case that cuBLAS is tuned for.
double cublas_matmul(const Device& device, const LibraryGemm& gemm);

double shared_tiles(const Device& device, double blocks, int k_tiles);

/// What multiplies the tiles in a double-buffered loop.
enum class Arithmetic { fma, dp4a, mma_sync };

/// Blocks take `k_tiles` steps on average and `most_k_tiles` at most, and together move `bytes`.
double double_buffered(const Device& device, Arithmetic arithmetic, double blocks, double k_tiles, double most_k_tiles,
                       double bytes);

/// A GEMM for the warp-specialised kernel.
struct GemmSize {
  int tiles(gemm::TileShape shape) const { return simt::divide_up(M, shape.m) * simt::divide_up(N, shape.n); }

  int M, N;
  int copies;       ///< How often all tiles are computed: for each matrix of a batch, or each split of K.
  double k_tiles;   ///< For one tile.
  int store_bytes;  ///< What storing one accumulator costs.
};
double warp_specialized(const Device& device, gemm::TileShape shape, const GemmSize& size);

}  // namespace tierdnn::tier2::tuning
