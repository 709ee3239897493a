/// @file
/// The fitted constants of max pooling's scattering kernels. They are an H100's.
#pragma once

#include <algorithm>

namespace tierdnn::tier2::tuning {

/// The pixels that a block of `planes` takes, if a feature map has fewer. Set by `pooling ... mode=max backward=1`.
inline constexpr int plane_tile_pixels = 4096;

/// The most windows that a thread of `columns` walks down. Each strip repeats one window, but there must be enough
/// strips to fill the SMs, and long ones leave a long last wave. Set by the same in NHWC.
inline int windows_per_strip(double windows, int rows, int multiprocessors) {
  const int most = static_cast<int>(std::clamp(windows / (512.0 * multiprocessors), 2.0, 8.0));
  return rows <= most ? rows : std::min(most, 5);
}

}  // namespace tierdnn::tier2::tuning
