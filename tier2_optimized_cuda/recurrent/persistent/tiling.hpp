/// @file
/// How the persistent kernel's blocks share out a layer, and its warps a block.
#pragma once

#include <optional>

#include "api/contract/problems/recurrent.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::tier2::recurrent {

inline constexpr int most_warps = 16, most_threads = most_warps * simt::warp_size;
inline constexpr int most_tiles = 4;        ///< A lane holds eight sums for each.
inline constexpr int chunk_bytes = 64;      ///< Of each row, which is two `mma` instructions deep.
inline constexpr int chunks_in_flight = 4;  ///< How many a warp loads before it looks at the first.

// [tiling]
/// A block computes `units` units of `sequences` sequences, at every step.
struct Tiling {
  /// The block keeps its units' rows of the matrix, in tiles of 16 rows.
  constexpr int tiles() const { return (rows_per_unit * units + 15) / 16; }
  /// For the product, a warp takes all tiles, one band of 16 sequences and one slice of the rows' chunks.
  constexpr int bands() const { return sequences / 16; }
  constexpr int product_warps() const { return bands() * slices; }
  /// For the gates, a warp takes 8 units of 8 sequences.
  constexpr int gate_warps() const { return units / 8 * (sequences / 8); }
  /// The first warps multiply and the last have the gates. Where there is room, none does both.
  constexpr int warps() const { return std::min(product_warps() + gate_warps(), int{most_warps}); }

  constexpr std::int64_t matrix_bytes() const { return std::int64_t{16} * tiles() * chunks * chunk_bytes; }
  constexpr std::int64_t sums_bytes() const { return std::int64_t{16} * tiles() * sequences * slices * sizeof(float); }
  constexpr std::int64_t shared_bytes() const { return matrix_bytes() + sums_bytes(); }

  int units, sequences, slices;
  int directions;  ///< In one launch.
  int rows_per_unit, chunks;
};
// [tiling]

inline dim3 grid_for(const Tiling& tiling, int H, int N) {
  return dim3(simt::divide_up(H, tiling.units), simt::divide_up(N, tiling.sequences), tiling.directions);
}

/// An estimate for one step of one direction.
inline double microseconds_per_step(const Tiling& tiling, int N) {
  const double vector_bytes = 1.0 * std::min(tiling.sequences, N) * tiling.chunks * chunk_bytes;
  const int chunks_per_warp = simt::divide_up(tiling.chunks, tiling.slices);
  const double from_L2 = 0.3 * simt::divide_up(chunks_per_warp, chunks_in_flight) + vector_bytes / 60e3;
  const double from_shared = (1.0 * tiling.bands() * tiling.matrix_bytes() + 2.0 * tiling.sums_bytes()) / 220e3;
  const double arithmetic = 0.02 * chunks_per_warp * tiling.tiles() + 0.02 * tiling.gate_warps();
  return (0.7 + from_L2 + from_shared + arithmetic) / tiling.directions;
}

/// The fastest tiling that needs at most `most_blocks` blocks, if R fits on the chip at all.
inline std::optional<Tiling> choose_tiling(const Recurrent& net, int N, bool backward, int most_blocks,
                                           int shared_bytes) {
  // Going forward a unit has a row of R for each gate. Going back it has one column.
  const int rows_per_unit = backward ? 1 : net.gates();
  const int depth = backward ? net.gates() * net.H : net.H;
  const int chunks = simt::divide_up(depth, chunk_bytes / size_of(net.type));

  std::optional<Tiling> best;
  const auto consider = [&](const Tiling& tiling) {
    const dim3 grid = grid_for(tiling, net.H, N);
    if (1.0 * grid.x * grid.y * grid.z > most_blocks || tiling.shared_bytes() > shared_bytes) return;
    if (std::max(tiling.product_warps(), tiling.gate_warps()) > most_warps || tiling.tiles() > most_tiles) return;
    if (!best || microseconds_per_step(tiling, N) < microseconds_per_step(*best, N)) best = tiling;
  };
  for (int directions = 1; directions <= net.directions; ++directions) {
    for (int units = 8; units <= 32; units *= 2) {
      for (int sequences = 16; sequences <= 128; sequences *= 2) {
        for (int slices = 1; slices <= std::min(chunks, 16); slices *= 2) {
          consider({units, sequences, slices, directions, rows_per_unit, chunks});
        }
      }
    }
  }
  return best;
}

}  // namespace tierdnn::tier2::recurrent
