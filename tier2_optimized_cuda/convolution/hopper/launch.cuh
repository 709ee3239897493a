/// @file
/// What the Hopper rung's plan hands to its kernels, which are compiled apart, for sm_90a.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"

namespace tierdnn::tier2::hopper {

struct TileShape {
  /// The warpgroups that share out the rows.
  constexpr int consumers() const { return rows / 64; }

  int rows, columns;
  int blocks_per_multiprocessor;
};

inline constexpr std::array window_tiles{TileShape{128, 256, 1}, TileShape{192, 128, 1}, TileShape{128, 192, 1},
                                         TileShape{128, 128, 1}, TileShape{256, 64, 1},  TileShape{64, 128, 2},
                                         TileShape{64, 64, 3},   TileShape{64, 64, 1}};
inline constexpr std::array gradient_tiles{TileShape{128, 256, 1}, TileShape{128, 192, 1}, TileShape{128, 128, 1},
                                           TileShape{64, 192, 1}, TileShape{64, 64, 1}};

/// A gradient's columns come in blocks of this many channels of one tap.
inline constexpr int block_lines = 64;

/// The last window's start, from the image's last cell.
constexpr int upper_corner(const Axis& axis, int size) { return axis.start(axis.positions - 1) - (size - 1); }

/// `tile` is an index into the lists above. If `sums` has parts, they share out the source's channels.
template <class T>
void launch(const WindowProduct& product, const PartialSums& sums, int tile, const Context& context);

/// With `is_final`, there is one part and `sums` is dw itself, in its own type.
template <class T>
void launch(const GradientProduct& product, const PartialSums& sums, bool is_final, int tile, const Context& context);

}  // namespace tierdnn::tier2::hopper
