/// @file
/// Reading between pixels, one axis at a time, for the kernels of tiers 1 and 2.
#pragma once

#include "simt/kernel.cuh"

namespace tierdnn::math {

// [between]
/// A position from pixel `low` towards pixel `low + 1`.
template <class Real>
struct Between {
  /// What pixel `i` counts for: a tent that falls from 1 to 0 over one pixel.
  __device__ Real weight(int i) const { return i == low ? 1 - fraction : i == low + 1 ? fraction : 0; }

  int low;
  Real fraction;
};
// [between]

/// Cell i of `size`, on a scale from -1 to 1.
template <class Real>
__device__ Real grid_coordinate(int i, int size) {
  return size == 1 ? 0 : static_cast<Real>(2 * std::int64_t{i} - (size - 1)) / static_cast<Real>(size - 1);
}

/// The reverse, for a point of a grid. In double, so that every tier puts a point near a pixel on the same side of it.
/// Points far outside, and NaN, go where neither pixel is in the image and an int still holds them.
template <class Real>
__device__ Between<Real> grid_position(Real coordinate, int size) {
  const double position = fmin(fmax((double{coordinate} + 1) * (size - 1) / 2, -2.0), static_cast<double>(size));
  const double low = floor(position);
  return {static_cast<int>(low), static_cast<Real>(position - low)};
}

/// Where a resize from `from` to `to` pixels reads for output i. In whole numbers until the end, so no tie is lost.
template <class Real>
__device__ Between<Real> resize_position(int i, int from, int to, bool bilinear) {
  const std::int64_t unit = std::int64_t{2} * to, centre = (std::int64_t{2} * i + 1) * from;
  if (!bilinear) return {static_cast<int>(centre / unit), 0};
  const std::int64_t position = min(max(centre - to, std::int64_t{0}), (from - 1) * unit);
  return {static_cast<int>(position / unit), static_cast<Real>(position % unit) / static_cast<Real>(unit)};
}

}  // namespace tierdnn::math
