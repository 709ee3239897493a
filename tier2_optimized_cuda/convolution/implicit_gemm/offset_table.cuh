/// @file
/// A table that says where each entry of a window lies, for the rungs that read an image in place.
#pragma once

#include "tier2_optimized_cuda/convolution/common/indexing.cuh"

namespace tierdnn::tier2::offset_table {

// [table]
/// Each row, column and plane of the filter has a bit. A window sets the bits of those that lie in the padding, and
/// an entry sets the three of its tap.
struct alignas(8) Entry {
  int offset;
  unsigned bits;
};
inline constexpr unsigned past_the_end = 1U << 31;

constexpr unsigned bits_of_tap(Point r, Point R) { return 1U << r.w | 1U << (R.w + r.h) | 1U << (R.w + R.h + r.d); }

/// For a window whose first tap is at `corner`, in an image of that `size`.
__device__ inline unsigned bits_in_padding(Point corner, Point tap_step, Point R, Point size) {
  unsigned bits = past_the_end, bit = 1;
  if (inside(corner, size) && inside(corner + (R - 1) * tap_step, size)) return bits;
  const auto add_axis = [&](int first, int step, int taps, int end) {
#pragma unroll 1
    for (int r = 0; r < taps; ++r, bit *= 2) bits |= first + r * step < 0 || first + r * step >= end ? bit : 0;
  };
  add_axis(corner.w, tap_step.w, R.w, size.w);
  add_axis(corner.h, tap_step.h, R.h, size.h);
  add_axis(corner.d, tap_step.d, R.d, size.d);
  return bits;
}
// [table]

inline Support has_bits_for(Point R) {
  return std::int64_t{R.d} + R.h + R.w <= 31 ? accept : decline("the filter's sides add up to more than 31");
}

}  // namespace tierdnn::tier2::offset_table
