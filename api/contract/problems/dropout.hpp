/// @file
/// Dropout, as the tiers see it.
#pragma once

#include "api/contract/views.hpp"

namespace tierdnn {

// [state]
/// All that a states buffer holds. It lives with the data, so a replayed CUDA graph counts its calls too.
struct DropoutState {
  std::uint64_t seed;
  std::uint64_t calls;  ///< How many masks have been drawn.
};
// [state]

struct Dropout {
  /// What kept elements are multiplied by, so that the mean stays as it was.
  constexpr double scale() const { return rate < 1 ? 1 / (1 - double{rate}) : 0; }
  /// An element is dropped if its 16 random bits are below this.
  constexpr unsigned threshold() const { return narrow<std::int32_t>(double{rate} * 0x1p16); }
  DropoutState* state() const { return static_cast<DropoutState*>(states.data); }

  float rate = 0;
  Tensor states;

  bool operator==(const Dropout&) const = default;
};

/// Bit i % 8 of the mask's byte i / 8 is set if element i is kept. Whatever the layout, i counts in the order of
/// Tensor::channels_last(): channels mostly come in eights, so a byte then serves one cell.
struct DropoutProblem {
  std::uint8_t* mask() const { return static_cast<std::uint8_t*>(reserve.data); }

  Dropout dropout;
  Tensor from, to;
  Tensor reserve;

  bool operator==(const DropoutProblem&) const = default;
};

constexpr std::int64_t mask_bytes(std::int64_t elements) { return (elements + 7) / 8; }

/// From x to y, with a new mask.
struct DropoutForward : DropoutProblem {
  static constexpr const char* operation = "dropout_forward";

  bool operator==(const DropoutForward&) const = default;
};

/// From dy to dx, with the old mask.
struct DropoutBackward : DropoutProblem {
  static constexpr const char* operation = "dropout_backward";

  bool operator==(const DropoutBackward&) const = default;
};

}  // namespace tierdnn
