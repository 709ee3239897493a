/// @file
/// The one picture of a GPU that every cost rests on. Its constants were measured on an H100.
/// Costs only rank rungs and tiles, so what matters on another GPU is the constants' ratios.
#pragma once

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

}  // namespace tierdnn::tier2::tuning
