/// @file
/// The one picture of a GPU that every cost rests on. Its constants were measured on an H100.
/// Costs only rank rungs and tiles, so what matters on another GPU is the constants' ratios.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "simt/device_properties.hpp"

namespace tierdnn::tier2::tuning {

/// What even an empty kernel adds to a stream.
inline constexpr double launch_microseconds = 2;

inline constexpr double cycles_per_microsecond = 1750;

/// One SM's share of the bandwidth of global memory, when every SM is asking.
inline constexpr double bytes_per_cycle_per_sm = 11.5;

/// How long `sms` SMs take to move `bytes` to or from global memory. With all of them, that is the card's bandwidth.
constexpr double memory_microseconds(double bytes, double sms) {
  return bytes / (bytes_per_cycle_per_sm * cycles_per_microsecond * sms);
}

using Device = simt::DeviceProperties;

constexpr double microseconds(double cycles) { return cycles / cycles_per_microsecond; }
constexpr double memory(const Device& device, double bytes) {
  return memory_microseconds(bytes, device.multiprocessors);
}

/// A kernel that only moves `bytes`.
constexpr double copy(const Device& device, double bytes) { return launch_microseconds + memory(device, bytes); }

// [waves]
/// Each of the `blocks` keeps an SM busy for `cycles`. The last wave may be part empty.
inline double waves(const Device& device, double blocks, double cycles) {
  return microseconds(std::ceil(blocks / device.multiprocessors) * cycles);
}

/// The same where `resident` blocks share an SM, and waiting makes each last at least `cycles_alone`.
inline double waves(const Device& device, double blocks, double cycles, double cycles_alone, int resident) {
  return std::max(waves(device, blocks, cycles), waves(device, blocks / resident, cycles_alone));
}
// [waves]

/// How many blocks an SM has the shared memory for. The system keeps 1 KiB of it for each.
constexpr int blocks_that_fit(const Device& device, std::size_t shared_bytes) {
  return static_cast<int>((device.shared_bytes_per_block + 1024) / (shared_bytes + 1024));
}

/// Marks a constant that fit.py may change.
constexpr double fitted(double value) { return value; }

}  // namespace tierdnn::tier2::tuning
