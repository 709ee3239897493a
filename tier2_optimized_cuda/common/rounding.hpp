/// @file
/// Cutting a count into tiles.
#pragma once

#include <algorithm>

#include "simt/device_properties.hpp"

namespace tierdnn::tier2 {

template <class Integer>
constexpr Integer round_up(Integer count, std::type_identity_t<Integer> multiple) {
  return simt::divide_up(count, multiple) * multiple;
}

/// Cuts `count` into the fewest pieces of at most `most`, and returns their size when they are made even.
constexpr int even_piece(int count, int most) {
  return simt::divide_up(count, simt::divide_up(count, std::max(most, 1)));
}

}  // namespace tierdnn::tier2
