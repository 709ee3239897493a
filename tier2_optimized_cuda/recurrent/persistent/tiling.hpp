/// @file
/// How the persistent kernel's blocks share out a layer.
#pragma once

#include <optional>

#include "api/contract/problems/recurrent.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::tier2::recurrent {

inline constexpr int warps = 8, threads = warps * simt::warp_size;
inline constexpr int cells_per_thread = 4;  ///< At most. A cell is one unit of one sequence.
inline constexpr int chunk_bytes = 64;      ///< Of each row, for two `mma` instructions.

/// A block computes `units` units of `sequences` sequences, at every step.
struct Tiling {
  /// The rows of the matrix that a block keeps, and how many 8-row tiles they make.
  constexpr int rows() const { return rows_per_unit * units; }
  constexpr int tiles() const { return rows() / 8; }
  /// A warp takes one band of 16 sequences, and one slice of the chunks.
  constexpr int bands() const { return sequences / 16; }
  constexpr int slices() const { return warps / bands(); }
  /// An odd multiple of 8, so that the four rows which half a warp stores at once lie in different banks.
  constexpr int sums_pitch() const { return rows() | 8; }

  constexpr std::int64_t matrix_bytes() const { return std::int64_t{rows()} * chunks * chunk_bytes; }
  constexpr std::int64_t shared_bytes() const { return matrix_bytes() + std::int64_t{4} * warps * 16 * sums_pitch(); }

  int units, sequences;
  int directions;  ///< In one launch.
  int rows_per_unit, chunks;
};

inline dim3 grid_for(const Tiling& tiling, int H, int N) {
  return dim3(simt::divide_up(H, tiling.units), simt::divide_up(N, tiling.sequences), tiling.directions);
}

// [choose]
/// Clock cycles for one step, roughly: waiting, reading the vectors from L2 and the matrix from shared memory, gates.
inline double cycles_per_step(const Tiling& tiling, int N) {
  const double vector_bytes = 1.0 * std::min(tiling.sequences, N) * tiling.chunks * chunk_bytes;
  return 2000 + vector_bytes / 32 + tiling.bands() * tiling.matrix_bytes() / 128.0 + tiling.units * tiling.sequences;
}

/// The fastest tiling that needs at most `most_blocks` blocks, if R fits on the chip at all.
inline std::optional<Tiling> choose_tiling(const Recurrent& net, int N, bool backward, int most_blocks,
                                           int shared_bytes) {
  // Going forward a unit has a row of R for each gate. Going back it has one column.
  const int rows_per_unit = backward ? 1 : net.gates();
  const int depth = backward ? net.gates() * net.H : net.H;
  const int chunks = simt::divide_up(depth, chunk_bytes / size_of(net.type));

  std::optional<Tiling> best;
  const auto cost = [&](const Tiling& tiling) { return cycles_per_step(tiling, N) / tiling.directions; };
  for (int directions = 1; directions <= net.directions; ++directions) {
    for (const int units : {8, 16, 32}) {
      for (int sequences = 16; units * sequences <= threads * cells_per_thread; sequences *= 2) {
        const Tiling tiling{units, sequences, directions, rows_per_unit, chunks};
        const dim3 grid = grid_for(tiling, net.H, N);
        const bool fits = 1.0 * grid.x * grid.y * grid.z <= most_blocks && tiling.shared_bytes() <= shared_bytes &&
                          tiling.tiles() <= 8;
        if (fits && (!best || cost(tiling) < cost(*best))) best = tiling;
      }
    }
  }
  return best;
}
// [choose]

}  // namespace tierdnn::tier2::recurrent
