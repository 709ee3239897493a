/// @file
/// How one block's warps share out a whole layer.
#pragma once

#include "tier2_optimized_cuda/recurrent/persistent/tiling.hpp"

namespace tierdnn::tier2::recurrent {

/// The rows and the columns of one `mma`'s result.
inline constexpr int block_sequences = 16, warp_units = 8;

/// A block takes sixteen sequences of one direction through all steps. Each warp has `tiles` tiles of eight rows of the
/// matrix: one for each gate going forward, and one in all going back. They are `chunks` deep.
struct BlockTiling {
  constexpr int matrix_bytes() const { return warps * tiles * warp_units * chunks * chunk_bytes; }
  constexpr int vector_bytes() const { return block_sequences * chunks * chunk_bytes; }
  constexpr int shared_bytes() const { return matrix_bytes() + 2 * vector_bytes(); }

  /// The same for rows of `bytes`.
  constexpr BlockTiling with_depth(int bytes) const { return {warps, tiles, simt::divide_up(bytes, chunk_bytes)}; }

  int warps, tiles, chunks;
};

}  // namespace tierdnn::tier2::recurrent
