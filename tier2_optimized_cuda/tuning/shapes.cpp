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
  const double busy = 1.0 * tiles * rows * warps * fitted(4) * taps;
  const double alone = tiles * (rows * fitted(26) * taps + fitted(1000));
  return fitted(3.5) + fitted(1.2) * std::max(waves(device, blocks, busy, alone, resident), memory(device, bytes));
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
  return launch_microseconds + std::max(waves(device, blocks, busy, alone, resident), memory(device, bytes));
}

double patches(const Device& device, double entries, int run, double bytes) {
  return fitted(2.9) + memory_or_issue(device, bytes, entries * (fitted(40) + fitted(200) / run));
}

double col2im(const Device& device, double threads, double terms, int run, double bytes) {
  const double instructions = fitted(310) * threads + terms * (fitted(55) + fitted(2500) / run);
  return fitted(4) + memory_or_issue(device, fitted(2) * bytes, instructions);
}

double pixel_shuffle(const Device& device, double bytes, int channels) {
  return copy(device, bytes * (fitted(2.5) + fitted(0.5) * channels));
}

double precomputed(const Device& device, double blocks, double steps, double bytes) {
  const double busy = steps * fitted(760) + fitted(1350), alone = steps * fitted(1230) + fitted(5600);
  return launch_microseconds + std::max(waves(device, blocks, busy, alone, 4), memory(device, bytes));
}

double streaming(const Device& device, double blocks, const StreamingBlock& block, double bytes) {
  const auto& [resident, windows, steps, lane_terms, result_tiles, has_vectors, window_bytes, stores_scalars] = block;
  const double load = fitted(2) + fitted(0.06) * std::min(window_bytes, 128.0);
  const double step = 4 * (has_vectors ? fitted(1.3) : lane_terms) * load + fitted(2.5) * result_tiles;
  const double warp = steps * step + fitted(50) + (stores_scalars ? fitted(40) : fitted(14)) * result_tiles;
  const double weights = fitted(25) * steps * lane_terms * result_tiles;
  const double busy = warp * windows / 32 + weights;
  const double waits = fitted(400) * steps + fitted(900) + fitted(100) * result_tiles;
  const double alone = std::ceil(windows / 256.0) * waits + weights + fitted(1500);
  return fitted(2.5) + std::max(waves(device, blocks, busy, alone, resident), fitted(1.1) * memory(device, bytes));
}

double dot_products(const Device& device, double blocks, int terms, double lines) {
  const double turns = std::ceil(terms / 8.0);
  const double busy = fitted(10) * terms * lines + fitted(200) * turns + fitted(120);
  return fitted(2.3) + microseconds(fitted(700) * turns) + waves(device, blocks, busy);
}

}  // namespace tierdnn::tier2::tuning
