/// @file
/// How many microseconds matmul's upper rungs should take, and the choice of their splits of K by that.
#pragma once

#include "tier2_optimized_cuda/tuning/device_model.hpp"

namespace tierdnn::tier2::tuning {

/// On Hopper, the upper rungs are the ones that are tuned for matmul. The estimate of cuBLAS or of a lower rung, which
/// is rougher and leaves out the epilogue, counts so many times over.
inline constexpr double outclassed = 2;

/// How a kernel shares out C.
struct Tiling {
  enum Consumers { together, ping_pong, swapped, fma };

  int m, n;         ///< A block's tile.
  int cluster = 1;  ///< How many blocks share their loads of B.
  Consumers consumers = together;
};

struct MatmulSize {
  int M, N, k_tiles, batches;
  double bytes;  ///< Of A, B and C.
  int result_bytes;
  bool stores_vectors, has_bias, has_gelu, has_residual;
  bool needs_floats;  ///< Whether a second kernel must finish C even if K is whole.
  int fewest_splits, most_splits;
};

struct SplitChoice {
  int splits;
  double main_loop_cost, cost;
};

SplitChoice best_splits(const Device& device, Tiling tiling, const MatmulSize& size);

double sum_of_splits(const Device& device, double entries, int splits);

/// The rows of tiles in a band, with which those that are in work together make a square.
int band_height(const Device& device, Tiling tiling);

}  // namespace tierdnn::tier2::tuning
