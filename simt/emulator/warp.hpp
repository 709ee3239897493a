/// @file
/// Shuffles and votes. Each is a meeting of lanes, at which the last to arrive works out everyone's result.
#pragma once

#include <concepts>

#include "simt/emulator/scheduler.hpp"

namespace simt::emulator {

/// Returns lane `source`'s value. A GPU's result is undefined if that lane is absent; here it is the lane's own.
template <class T>
T shuffle(unsigned mask, const T& value, int source) {
  struct Offer {
    T value, result;
    int source;
  } mine{value, value, source};
  meet_warp(mask, &mine,
            [](const Offers& offers) {
              for (void* untyped : offers) {
                auto* offer = static_cast<Offer*>(untyped);
                if (offer && offers[offer->source]) offer->result = static_cast<Offer*>(offers[offer->source])->value;
              }
            },
            {Purpose::exchange, source});
  return mine.result;
}

/// Gives every lane `combine` of all the lanes' values.
template <class T, class Combine>
T reduce(unsigned mask, T value, Combine) {
  meet_warp(mask, &value, [](const Offers& offers) {
    T* all = nullptr;
    for (void* offer : offers) {
      if (offer && all) *all = Combine()(*all, *static_cast<T*>(offer));
      if (!all) all = static_cast<T*>(offer);
    }
    for (void* offer : offers) {
      if (offer) *static_cast<T*>(offer) = *all;
    }
  });
  return value;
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

template <std::integral T>
T __reduce_add_sync(unsigned mask, T value) {
  return simt::emulator::reduce(mask, value, [](T a, T b) { return a + b; });
}

template <std::integral T>
T __reduce_min_sync(unsigned mask, T value) {
  return simt::emulator::reduce(mask, value, [](T a, T b) { return a < b ? a : b; });
}

template <std::integral T>
T __reduce_max_sync(unsigned mask, T value) {
  return simt::emulator::reduce(mask, value, [](T a, T b) { return a > b ? a : b; });
}

inline unsigned __reduce_or_sync(unsigned mask, unsigned value) {
  return simt::emulator::reduce(mask, value, [](unsigned a, unsigned b) { return a | b; });
}

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  return __reduce_or_sync(mask, predicate != 0 ? 1U << simt::emulator::lane() : 0);
}

inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0 ? 1 : 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate == 0 ? 1 : 0) == 0 ? 1 : 0; }

inline void __syncwarp(unsigned mask = simt::all_lanes) {
  simt::emulator::meet_warp(mask, nullptr, [](const simt::emulator::Offers&) {},
                            {simt::emulator::Purpose::order_memory});
}
