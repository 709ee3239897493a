/// @file
/// The size of a block's tile of C.
#pragma once

namespace tierdnn::tier2::gemm {

struct TileShape {
  /// On Hopper, each takes 64 rows.
  constexpr int warpgroups() const { return m / 64; }

  int m, n;
  int blocks_per_sm;
};

}  // namespace tierdnn::tier2::gemm
