/// @file
/// The convolution kernels' cost models. Constants are cycles of one SM, unless they multiply a time.
/// `busy` is how long a block occupies its SM's units, and `alone` how long it lasts with its waits for memory.
#include "tier2_optimized_cuda/tuning/convolution.hpp"

namespace tierdnn::tier2::tuning {

double direct_fprop(const Device& device, double blocks, const DirectFpropBlock& block) {
  const auto& [warps, filters, steps, loads, rounds] = block;
  const double step = fitted(14) + fitted(3.5) * filters, stores = fitted(60) * filters + fitted(100);
  const double busy = warps * (steps * step + stores) + fitted(0.8) * loads;
  const double waits = fitted(8) * loads / warps + fitted(2000) * (rounds + 1);
  const double alone = steps * (fitted(50) + fitted(24) * filters) + waits;
  return fitted(1.3) * waves(device, blocks, busy, alone, 3);
}

double direct_wgrad(const Device& device, double blocks, const DirectWgradBlock& block) {
  const auto& [warps, resident, tiles, windows, loads] = block;
  const double busy = tiles * (fitted(7.5) * warps * windows + fitted(0.8) * loads);
  const double alone = tiles * (fitted(40) * windows + fitted(8) * loads / warps) + fitted(2000) * (tiles + 1);
  return launch_microseconds + fitted(1.5) * waves(device, blocks, busy, alone, resident);
}

double direct_mma(const Device& device, double tiles, const DirectMmaTile& tile, double bytes) {
  const auto& [warps_m, threads, resident, tile_n, k_steps, loads, is_wgrad] = tile;
  const double busy = warps_m * k_steps * (fitted(19) + fitted(0.62) * tile_n) + fitted(2.2) * loads;
  const double alone = busy + fitted(3700) + fitted(420) * loads / threads;
  const double time = (is_wgrad ? fitted(1.35) : 1) * waves(device, tiles, busy, alone, resident);
  return launch_microseconds + std::max(time, memory(device, bytes));
}

double col2im_mma(const Device& device, double blocks, const Col2ImBlock& block, double bytes) {
  const auto& [warps, resident, k_steps, loads, results, terms] = block;
  const double col2im = fitted(0.1) * terms + fitted(0.6) * results;
  const double busy = loads + warps * (fitted(12) * k_steps + fitted(60)) + col2im;
  const double alone = busy + fitted(2500) + fitted(1000) * std::ceil(loads / warps / 64);
  const double time = waves(device, blocks, fitted(1.95) * busy, fitted(1.3) * alone, resident);
  return launch_microseconds + std::max(time, memory(device, bytes));
}

double im2col_copies(const Device& device, double bytes) { return fitted(10) + fitted(2.2) * memory(device, bytes); }

double fft_transform(const Device& device, double complex_numbers) {
  const double passes_over_memory = fitted(6);
  return 4 * launch_microseconds + memory(device, passes_over_memory * 8 * complex_numbers);
}

double fft_product(const Device& device, double threads, int channels) {
  return launch_microseconds + waves(device, threads / 256, fitted(400) * channels, fitted(700) * channels, 3);
}

double space_to_depth(const Device& device, double bytes) {
  return launch_microseconds + fitted(1.3) * memory(device, bytes);
}

double overlapping_pixels(double gemm_microseconds) { return fitted(0.45) * gemm_microseconds; }

}  // namespace tierdnn::tier2::tuning
