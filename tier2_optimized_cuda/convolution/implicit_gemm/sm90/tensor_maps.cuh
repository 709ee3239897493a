/// @file
/// Describing an image to TMA.
#pragma once

#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/launch.cuh"
#include "tier2_optimized_cuda/gemm/tile/swizzled_stage.cuh"

namespace tierdnn::tier2::hopper {

using namespace simt::hopper;

template <class T>
GlobalTensor global_tensor(const Image& image) {
  using Size = std::uint64_t;
  return {simt::element_of<T>,
          image.data,
          {Size(image.C), Size(image.W), Size(image.H), Size(image.N)},
          {image.stride_w * sizeof(T), image.stride_h * sizeof(T), image.stride_n * sizeof(T)}};
}

/// For loads in im2col mode, each of `count` windows.
template <class T>
CUtensorMap im2col_map(const Image& image, const Windows& windows, int count) {
  const auto range = [](const WindowAxis& axis, int size) {
    return WindowRange{axis.corner, upper_corner(axis, size), static_cast<unsigned>(axis.stride)};
  };
  return map_windows(global_tensor<T>(image), range(windows.across, image.W), range(windows.down, image.H), count);
}

}  // namespace tierdnn::tier2::hopper
