/// @file
/// What the `hopper` rung hands to its kernels, which are compiled apart, for sm_90a.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/lowering.cuh"

namespace tierdnn::tier2::hopper {

using gemm::TileShape;

inline constexpr std::array fprop_tiles{TileShape{128, 256, 1}, TileShape{192, 128, 1}, TileShape{128, 192, 1},
                                        TileShape{128, 128, 1}, TileShape{256, 64, 1},  TileShape{64, 128, 2},
                                        TileShape{64, 64, 3},   TileShape{64, 64, 1}};
inline constexpr std::array wgrad_tiles{TileShape{128, 256, 1}, TileShape{128, 192, 1}, TileShape{128, 128, 1},
                                        TileShape{64, 192, 1}, TileShape{64, 64, 1}};

/// wgrad's N comes in blocks of this many channels of one tap.
inline constexpr int block_channels = 64;

/// The last window's start, from the image's last pixel.
constexpr int upper_corner(const WindowAxis& axis, int size) { return axis.start(axis.positions - 1) - (size - 1); }

/// `tile` is an index into the lists above. If `partials` has splits, they share out the source's channels.
template <class T>
void launch_fprop(const FpropGemm& p, const PartialSums& partials, int tile, const Context& context);

/// With `is_final`, there is one split and its partial sums are dw itself, in its own type.
template <class T>
void launch_wgrad(const WgradGemm& p, bool is_final, int tile, const Context& context);

}  // namespace tierdnn::tier2::hopper
