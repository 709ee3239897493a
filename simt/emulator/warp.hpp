/// @file
/// Shuffles and votes. Each is a meeting of lanes, at which the last to arrive works out everyone's result.
#pragma once

#include "simt/emulator/scheduler.hpp"

namespace simt::emulator {

/// Returns lane `source`'s value. A GPU's result is undefined if that lane is absent; here it is the lane's own.
template <class T>
T shuffle(unsigned mask, const T& value, int source) {
  struct Offer {
    T value, result;
    int source;
  } mine{value, value, source};
  meet_warp(mask, &mine, [](const Offers& offers) {
    for (void* untyped : offers) {
      auto* offer = static_cast<Offer*>(untyped);
      if (offer && offers[offer->source]) offer->result = static_cast<Offer*>(offers[offer->source])->value;
    }
  });
  return mine.result;
}

/// A shuffle's `width` cuts the warp into segments. This is the first lane of the running thread's.
inline int segment_start(int width) { return lane() / width * width; }

}  // namespace simt::emulator

template <class T>
T __shfl_sync(unsigned mask, const T& value, int source, int width = warpSize) {
  using namespace simt::emulator;
  return shuffle(mask, value, segment_start(width) + (source & (width - 1)));
}

template <class T>
T __shfl_up_sync(unsigned mask, const T& value, unsigned delta, int width = warpSize) {
  using namespace simt::emulator;
  const int source = lane() - static_cast<int>(delta % warpSize);
  return shuffle(mask, value, source >= segment_start(width) ? source : lane());
}

template <class T>
T __shfl_down_sync(unsigned mask, const T& value, unsigned delta, int width = warpSize) {
  using namespace simt::emulator;
  const int source = lane() + static_cast<int>(delta % warpSize);
  return shuffle(mask, value, source < segment_start(width) + width ? source : lane());
}

template <class T>
T __shfl_xor_sync(unsigned mask, const T& value, int flipped_bits, int width = warpSize) {
  using namespace simt::emulator;
  const int source = lane() ^ (flipped_bits & (warpSize - 1));
  return shuffle(mask, value, source < segment_start(width) + width ? source : lane());
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  using namespace simt::emulator;
  unsigned ballot = predicate != 0 ? 1U << lane() : 0;
  meet_warp(mask, &ballot, [](const Offers& offers) {
    unsigned all = 0;
    for (void* offer : offers) {
      if (offer) all |= *static_cast<unsigned*>(offer);
    }
    for (void* offer : offers) {
      if (offer) *static_cast<unsigned*>(offer) = all;
    }
  });
  return ballot;
}

inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0 ? 1 : 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0 ? 1 : 0) == 0 ? 1 : 0; }

inline void __syncwarp(unsigned mask = simt::all_lanes) {
  simt::emulator::meet_warp(mask, nullptr, [](const simt::emulator::Offers&) {});
}
