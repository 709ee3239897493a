/// @file
/// The order in which blocks take the tiles of all heads.
#pragma once

#include <algorithm>

#include "simt/device_properties.hpp"

namespace tierdnn::tier2::attention {

// [order]
/// Under a causal mask tiles differ in length, and the long ones should start first. But a head's tiles should run
/// together, to share its tensors in the L2 cache. So the heads go in sections that fit there, and within a section
/// come all their first tiles, then all their second ones.
struct TileOrder {
  struct Place {
    int head, tile;
  };

  constexpr int count() const { return heads * tiles; }
  constexpr Place locate(int index) const {
    const int first_head = index / (section * tiles) * section, within = index - first_head * tiles;
    const int heads_here = heads - first_head < section ? heads - first_head : section;
    return {first_head + within % heads_here, within / heads_here};
  }

  int heads, tiles, section;
};
// [order]

/// The tiles of one head all read the same `head_bytes`.
inline TileOrder order_tiles(int heads, int tiles, double head_bytes) {
  constexpr double section_bytes = 24 << 20;
  const auto most = static_cast<int>(std::clamp<double>(section_bytes / head_bytes, 1, heads));
  return {heads, tiles, simt::divide_up(heads, simt::divide_up(heads, most))};
}

}  // namespace tierdnn::tier2::attention
