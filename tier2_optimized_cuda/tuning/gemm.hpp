/// @file
/// How many microseconds each GEMM kernel should take, and the choice of a tile by that.
#pragma once

#include <limits>
#include <span>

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
  bool allows(gemm::TileShape shape) const { return group_m % shape.m == 0 && group_n % shape.n == 0; }
  int tiles(gemm::TileShape shape) const { return simt::divide_up(M, shape.m) * simt::divide_up(N, shape.n); }

  int M, N;
  int copies;                 ///< How often all tiles are computed: for each matrix of a batch, or each split of K.
  double k_tiles;             ///< For one tile.
  int store_bytes;            ///< What storing one accumulator costs.
  int group_m, group_n;       ///< No tile may straddle a multiple of these. 0 sets no such limit.
  bool is_scattered = false;  ///< Whether adding up its splits also transposes them.
};
double warp_specialized(const Device& device, gemm::TileShape shape, const GemmSize& size);
double split_k_reduction(const Device& device, const GemmSize& size);

struct TileChoice {
  int tile = 0, splits = 1;
  double main_loop_cost = 0, cost = std::numeric_limits<double>::infinity();
};

enum class SplitK { never, if_it_pays, always_reduces };

// [choice]
/// Tries each shape with K whole, and with K split so as to fill the GPU. `size_with(most)` is the GEMM with K cut
/// into at most that many splits.
template <class SizeWith>
TileChoice cheapest_tile(const Device& device, std::span<const gemm::TileShape> shapes, SplitK split_k,
                         const SizeWith& size_with) {
  TileChoice best;
  const GemmSize whole = size_with(1);
  for (int tile = 0; tile < std::ssize(shapes); ++tile) {
    if (!whole.allows(shapes[tile])) continue;
    for (const int splits : {1, split_k == SplitK::never ? 1 : device.multiprocessors / whole.tiles(shapes[tile])}) {
      const GemmSize size = splits > 1 ? size_with(splits) : whole;
      const double main_loop = warp_specialized(device, shapes[tile], size);
      const bool reduces = splits > 1 || split_k == SplitK::always_reduces;
      const double cost = main_loop + (reduces ? split_k_reduction(device, size) : 0);
      if (cost < best.cost) best = {tile, splits > 1 ? size.copies : 1, main_loop, cost};
    }
  }
  return best;
}
// [choice]

}  // namespace tierdnn::tier2::tuning
