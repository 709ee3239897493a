/// @file
/// How the persistent kernel's blocks share out a layer, and its warps a block.
#pragma once

#include <algorithm>
#include <cstdint>

#include "simt/device_properties.hpp"

namespace tierdnn::tier2::recurrent {

inline constexpr int most_warps = 16, most_threads = most_warps * simt::warp_size;

/// The most tiles that a block can have. A lane holds eight accumulators for each.
inline constexpr int max_forward_tiles = 4;
/// Going back a unit has one row, so even the largest block's 32 units make only two.
inline constexpr int max_backward_tiles = 2;

inline constexpr int chunk_bytes = 64;      ///< Of each row, which is two `mma` instructions deep.
inline constexpr int chunks_in_flight = 4;  ///< How many a warp loads before it looks at the first.

/// A batch that fills just one `mma` has a loop of its own, which is compiled only for blocks of few tiles.
inline constexpr int few_sequences = 8, most_tiles_for_few = 2;

// [tiling]
/// A block computes `units` units of `sequences` sequences, at every step.
struct PersistentTiling {
  constexpr int unit_blocks(int H) const { return simt::divide_up(H, units); }
  constexpr int sequence_blocks(int N) const { return simt::divide_up(N, sequences); }

  /// The block keeps its units' rows of the matrix, in tiles of 16 rows.
  constexpr int tiles() const { return (rows_per_unit * units + 15) / 16; }
  /// For the product, a warp takes all tiles, 16 of the sequences and one slice of the rows' chunks.
  constexpr int sequence_tiles() const { return sequences / 16; }
  constexpr int product_warps() const { return sequence_tiles() * k_slices; }
  /// For the gates, a warp takes 8 units of 8 sequences.
  constexpr int gate_warps() const { return units / 8 * (sequences / 8); }
  /// The first warps multiply and the last have the gates. Where there is room, none does both.
  constexpr int warps() const { return std::min(product_warps() + gate_warps(), int{most_warps}); }

  constexpr std::int64_t matrix_bytes() const { return std::int64_t{16} * tiles() * chunks * chunk_bytes; }
  constexpr std::int64_t sums_bytes() const {
    return std::int64_t{16} * tiles() * sequences * k_slices * sizeof(float);
  }
  constexpr std::int64_t shared_bytes() const { return matrix_bytes() + sums_bytes(); }

  int units, sequences, k_slices;
  int directions;  ///< In one launch.
  int rows_per_unit, chunks;
};
// [tiling]

}  // namespace tierdnn::tier2::recurrent
