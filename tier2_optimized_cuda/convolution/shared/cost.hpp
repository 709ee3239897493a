/// @file
/// The cost rule's picture of a GPU. Times are in microseconds, and the constants were measured on an H100.
/// Costs only rank rungs and tiles, so what matters on another GPU is the constants' ratios.
#pragma once

#include <algorithm>
#include <cmath>

#include "simt/device_properties.hpp"

namespace tierdnn::tier2 {

/// How many blocks a multiprocessor has the shared memory for. The system keeps 1 KiB of it for each.
constexpr int blocks_that_fit(const simt::DeviceProperties& device, std::size_t shared_bytes) {
  return static_cast<int>((device.shared_bytes_per_block + 1024) / (shared_bytes + 1024));
}

struct Costs {
  /// What even an empty kernel adds to a stream.
  static constexpr double launch = 2;

  static double cycles(double count) { return count / 1750; }

  /// Moving `bytes` to or from global memory.
  double memory(double bytes) const { return cycles(bytes / 11.5 / multiprocessors); }

  /// `count` blocks, each of which keeps a multiprocessor busy for `cycles_each`. The last wave may be part empty.
  double waves(double count, double cycles_each) const {
    return cycles(std::ceil(count / multiprocessors) * cycles_each);
  }

  /// The same where `resident` blocks share a multiprocessor, and waiting makes each last at least `cycles_alone`.
  double waves(double count, double cycles_each, double cycles_alone, int resident) const {
    return std::max(waves(count, cycles_each), waves(count / resident, cycles_alone));
  }

  /// `batch` products by cuBLAS, which does about `rate` multiply-adds per cycle and multiprocessor on whole tiles.
  /// Give `bytes` if the products share an operand.
  double gemm(double m, double n, double k, double batch, double rate, int element_bytes, double bytes = 0) const {
    constexpr double tile = 64;
    const double tiles = batch * std::ceil(m / tile) * std::ceil(n / tile);
    const double tile_cycles = tile * tile * (k + 16) / rate;
    // It shares out the depth of a single product with few tiles, but not that of a batch.
    const double arithmetic = batch == 1 ? cycles(tiles * tile_cycles / multiprocessors) : waves(tiles, tile_cycles);
    if (bytes == 0) bytes = batch * ((m + n) * k * element_bytes + m * n * 4);
    return 2 * launch + std::max(arithmetic, memory(bytes));
  }
  static double gemm_rate(int element_bytes, bool allow_tf32, bool rows_are_aligned = true) {
    if (element_bytes > 2 && !allow_tf32) return float_rate;
    return (rows_are_aligned ? 2600.0 : 700.0) / element_bytes;
  }
  static constexpr double float_rate = 95;

  int multiprocessors;
};

}  // namespace tierdnn::tier2
