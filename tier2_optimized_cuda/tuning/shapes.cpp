/// @file
/// The cost models of convolution's special shapes. Constants are cycles of one SM, or instructions of one thread.
#include "tier2_optimized_cuda/tuning/shapes.hpp"

namespace tierdnn::tier2::tuning {
namespace {

/// For a kernel that is limited by memory, or by issuing so many instructions of one thread each.
double memory_or_issue(const Device& device, double bytes, double instructions) {
  return std::max(memory(device, bytes), microseconds(instructions / 128 / device.multiprocessors));
}

}  // namespace

double depthwise(const Device& device, double threads, const Strip& strip, double bytes) {
  const auto& [taps, outputs, width, columns, is_wgrad, is_scattered] = strip;
  const double loads = outputs + taps - 1 + (is_wgrad ? outputs : taps);
  const double column = loads * ((is_scattered ? fitted(12) : fitted(2)) + width) + taps * outputs * width + fitted(20);
  const double instructions = columns * column + (is_wgrad ? fitted(150) : fitted(190) + fitted(7) * outputs);
  const double waits = is_wgrad ? fitted(3.4) : fitted(2.1) + fitted(0.5) * columns;
  return waits +
         memory_or_issue(device, fitted(1.2) * bytes, (is_wgrad ? fitted(2.8) : fitted(2.3)) * threads * instructions);
}

double depthwise_tiles(const Device& device, double blocks, const DepthwiseBlock& block, double bytes) {
  const auto& [warps, patches, terms, pixels, is_wgrad] = block;
  const double each = patches * (fitted(2.2) * terms + fitted(11) * pixels + fitted(140)) + fitted(430);
  const double time = std::max(waves(device, blocks, each * warps / 4), microseconds(fitted(1.3) * each));
  return (is_wgrad ? fitted(3.5) : fitted(2.3)) + std::max(time, fitted(1.05) * memory(device, bytes));
}

double diagonal(const Device& device, double blocks, const DiagonalBlock& block, double bytes) {
  const auto& [warps, resident, taps, tiles, rows] = block;
  const double busy = 1.0 * tiles * rows * warps * fitted(5) * taps;
  const double alone = tiles * (rows * fitted(30) * taps + fitted(1000));
  return fitted(3.5) +
         std::max(fitted(1.75) * waves(device, blocks, busy, alone, resident), fitted(1.3) * memory(device, bytes));
}

double narrow_groups(const Device& device, double blocks, const NarrowGroupsBlock& block, double bytes) {
  const auto& [warps, resident, tiles, phases, fragments, products, copied, gathered, own_bytes, is_wgrad] = block;
  const double multiplying =
      is_wgrad ? fitted(6.1) * fragments + fitted(0.2) * products : fitted(4.1) * fragments + fitted(0.43) * products;
  const double tile = multiplying + fitted(1.3) * copied + fitted(1.6) * gathered + fitted(135) * warps * phases;
  const double own = own_bytes / (is_wgrad ? fitted(60) : fitted(25));
  const double busy = tiles * tile + own;
  const double waits = fitted(900) + (is_wgrad ? fitted(20) : fitted(9)) * gathered / warps + fitted(0.2) * copied;
  const double idle = std::max(1.0, (is_wgrad ? fitted(12) : fitted(8)) / warps);  // Few warps cannot fill an SM.
  const double alone = tiles * (tile * idle + waits) + own + (is_wgrad ? fitted(2700) : fitted(1000));
  const double time = (is_wgrad ? 1 : fitted(1.25)) * waves(device, blocks, busy, alone, resident);
  return launch_microseconds + std::max(time, memory(device, bytes));
}

double patches(const Device& device, double entries, int run, double bytes) {
  return fitted(2.9) + memory_or_issue(device, bytes, entries * (fitted(40) + fitted(230) / run));
}

double col2im(const Device& device, double threads, double terms, int run, double bytes) {
  const double overlap =
      std::clamp(terms / threads, 1.0, 6.0);  // The more terms a pixel has, the further apart they lie.
  const double instructions = fitted(310) * threads + terms * (fitted(55) + fitted(650) * overlap / run);
  return fitted(3.5) + memory_or_issue(device, fitted(2) * bytes, instructions);
}

double pixel_shuffle(const Device& device, double bytes, int channels) {
  return copy(device, bytes * (fitted(2.5) + fitted(0.5) * channels));
}

double precomputed(const Device& device, double blocks, double steps, double bytes) {
  const double busy = steps * fitted(760) + fitted(1350), alone = steps * fitted(1230) + fitted(5600);
  return launch_microseconds + std::max(waves(device, blocks, busy, alone, 4), memory(device, bytes));
}

double streaming(const Device& device, double blocks, const StreamingBlock& block, double bytes) {
  using Stores = StreamingBlock::Stores;
  const auto& [resident, windows, steps, element_bytes, result_tiles, results, has_vectors, window_bytes, runs,
               stores] = block;
  const int lane_terms = 8 / element_bytes;
  const double load = (fitted(1.2) + fitted(0.031) * std::min(window_bytes, 128.0)) * runs;
  const double step = 4 * (has_vectors ? fitted(0.75) : lane_terms) * load + fitted(7) * result_tiles;
  const double store = stores == Stores::rows      ? fitted(1.5) * element_bytes
                       : stores == Stores::columns ? fitted(5.5)
                                                   : fitted(22);
  const double weights = fitted(22) * steps * lane_terms * result_tiles;
  const double busy = (steps * step + results * store + fitted(100)) * windows / 32 + weights;
  const double alone = std::ceil(windows / 256.0) * steps * fitted(440) + fitted(2.5) * weights;
  return fitted(3) + std::max(waves(device, blocks, busy, alone, resident), fitted(1.15) * memory(device, bytes));
}

double scattered_results(double bytes) { return fitted(0.5) * bytes; }

double dot_products(const Device& device, double blocks, int terms, double lines) {
  const double turns = std::ceil(terms / 8.0), busy = fitted(2.3) * terms * lines + fitted(760) * turns;
  return fitted(1.7) + microseconds(fitted(1000) * turns + busy * blocks / device.multiprocessors);
}

}  // namespace tierdnn::tier2::tuning
