/// @file
/// The steps before and after a product: moving channels innermost, and adding up partial sums.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/steps.cuh"

namespace tierdnn::tier2 {

/// Room in the workspace for a packed NHWC image, with zero to seven spare channels so that pixels are whole vectors.
Image take_channels_last(int N, int C, int H, int W, int element_bytes, Steps& steps);

/// The image with each pixel's channels in aligned 16-byte vectors: itself if possible, or else a zero-padded copy.
/// With `even_pixels`, stride_w also leads from every pixel to the next.
Image channels_last(const Image& image, Steps& steps, bool even_pixels = false);

/// Where an output is small and its sum long, as the filter's gradient is, blocks share out the sum. Each leaves a part
/// here, with the channels innermost.
struct PartialSums {
  PartialSums(const Image& dw, int parts, int tap_pitch, Steps& steps)
      : parts(parts),
        tap_pitch(tap_pitch),
        filter_pitch(dw.H * dw.W * tap_pitch),
        part_pitch(std::int64_t{dw.N} * filter_pitch),
        data(steps.take<float>(parts * part_pitch)) {}

  __device__ float* at(int part, int k, int tap, int c) const {
    return data + part * part_pitch + k * filter_pitch + tap * tap_pitch + c;
  }

  int parts, tap_pitch, filter_pitch;
  std::int64_t part_pitch;
  float* data;
};

/// How many parts to cut a gradient into, if `wave` of them fill the GPU and one part alone would give an accumulator
/// `terms` terms: whole waves, and enough that no sum drifts.
inline int parts_for(const Task& task, std::int64_t terms, int wave) {
  wave = std::max(wave, 1);
  const auto waves = simt::divide_up(terms, std::int64_t{task.longest_sum()} * wave);
  return static_cast<int>(std::min<std::int64_t>(waves * wave, simt::max_grid_height));
}

/// Stores the task's output through `to`, the view of it for which the sums were laid out.
/// The parts are added in a fixed order, which atomics would not be.
void add_up(const PartialSums& sums, const Image& to, const Task& task, Steps& steps);

inline void add_up(const PartialSums& sums, const Task& task, Steps& steps) {
  add_up(sums, task.w.flipped_if(task.conv.flip), task, steps);
}

}  // namespace tierdnn::tier2
