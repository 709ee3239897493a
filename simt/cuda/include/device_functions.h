/// @file
/// The integer, warp and atomic intrinsics that a program may call, beyond those that simt/kernel.cuh has.
#pragma once

#include <bit>
#include <cstdint>

#include <time.h>

#include "math_functions.h"
#include "simt/emulator/groups.hpp"
#include "simt/kernel.cuh"

// Integers.
inline int __mul24(int a, int b) { return static_cast<int>(std::int64_t{a << 8 >> 8} * (b << 8 >> 8)); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
inline int __mulhi(int a, int b) { return static_cast<int>(std::int64_t{a} * b >> 32); }
inline long long __mul64hi(long long a, long long b) { return static_cast<long long>(__int128_t{a} * b >> 64); }
inline int __clzll(unsigned long long bits) { return std::countl_zero(bits); }
inline int __ffsll(unsigned long long bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a > b ? 0U + a - b : 0U + b - a); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a > b ? a - b : b - a); }
inline int __hadd(int a, int b) { return (a & b) + ((a ^ b) >> 1); }
inline int __rhadd(int a, int b) { return (a | b) - ((a ^ b) >> 1); }
inline unsigned __uhadd(unsigned a, unsigned b) { return (a & b) + ((a ^ b) >> 1); }
inline unsigned __urhadd(unsigned a, unsigned b) { return (a | b) - ((a ^ b) >> 1); }
inline unsigned umin(unsigned a, unsigned b) { return a < b ? a : b; }
inline unsigned umax(unsigned a, unsigned b) { return a > b ? a : b; }
inline long long llmin(long long a, long long b) { return a < b ? a : b; }
inline long long llmax(long long a, long long b) { return a > b ? a : b; }
inline unsigned long long ullmin(unsigned long long a, unsigned long long b) { return a < b ? a : b; }
inline unsigned long long ullmax(unsigned long long a, unsigned long long b) { return a > b ? a : b; }

inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int i = 0; i < 64; ++i) reversed = reversed << 1 | (bits >> i & 1);
  return reversed;
}
inline unsigned __brev(unsigned bits) { return static_cast<unsigned>(__brevll(bits) >> 32); }

// The two words shift as one. Those ending in c clamp the shift to 32, and the others wrap it.
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return static_cast<unsigned>((std::uint64_t{high} << 32 | low) >> umin(shift, 32));
}
inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, 32 - umin(shift, 32));
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}

/// The place of the `count`th set bit from `base` on, downwards if that is negative. All ones if there is none.
inline unsigned __fns(unsigned bits, unsigned base, int count) {
  if (count == 0) return (bits >> base & 1) != 0 ? base : ~0U;
  const int step = count > 0 ? 1 : -1;
  if (bits == ~0U && base + count - step < 32) return base + count - step;
  for (unsigned place = base; place < 32; place += step) {
    if ((bits >> place & 1) != 0) count -= step;
    if (count == 0) return place;
  }
  return ~0U;
}

inline int __dp4a(char4 a, char4 b, int sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline unsigned __dp4a(uchar4 a, uchar4 b, unsigned sum) { return sum + a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
inline int __dp4a(int a, int b, int sum) { return __dp4a(std::bit_cast<char4>(a), std::bit_cast<char4>(b), sum); }
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  return __dp4a(std::bit_cast<uchar4>(a), std::bit_cast<uchar4>(b), sum);
}

// Warps. The emulator tells one __activemask() from another by where it is called, so it must be inlined.
[[gnu::always_inline]] inline unsigned __activemask() { return simt::emulator::active_lanes(); }

inline unsigned __reduce_and_sync(unsigned mask, unsigned value) { return ~__reduce_or_sync(mask, ~value); }
inline unsigned __reduce_xor_sync(unsigned mask, unsigned value) {
  return simt::emulator::reduce(mask, value, [](unsigned a, unsigned b) { return a ^ b; });
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  struct Offer {
    std::uint64_t bits;
    unsigned matches;
  } mine{};
  static_assert(sizeof(value) <= sizeof(mine.bits), "only 64 bits can be matched");
  __builtin_memcpy(&mine.bits, &value, sizeof(value));
  simt::emulator::meet_warp(mask, &mine, [](const simt::emulator::Offers& offers) {
    for (void* untyped : offers) {
      auto* offer = static_cast<Offer*>(untyped);
      for (int lane = 0; offer && lane < warpSize; ++lane) {
        if (offers[lane] && static_cast<Offer*>(offers[lane])->bits == offer->bits) offer->matches |= 1U << lane;
      }
    }
  });
  return mine.matches;
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_equal) {
  const unsigned matches = __match_any_sync(mask, value);
  *all_equal = matches == __ballot_sync(mask, 1) ? 1 : 0;
  return *all_equal != 0 ? mask : 0;
}

inline int __uni_sync(unsigned mask, int predicate) {
  const unsigned yes = __ballot_sync(mask, predicate), no = __ballot_sync(mask, predicate == 0 ? 1 : 0);
  return yes == 0 || no == 0 ? 1 : 0;
}

// From before Volta, when a warp's lanes were always together. Older books use them.
#define SIMT_BEFORE_VOLTA(name)                                                                     \
  template <class... Arguments>                                                                     \
  [[deprecated("nvcc refuses it for any GPU since Volta; use " #name "_sync"), gnu::always_inline]] \
  inline auto name(Arguments... arguments) {                                                        \
    return name##_sync(__activemask(), arguments...);                                               \
  }

SIMT_BEFORE_VOLTA(__shfl)
SIMT_BEFORE_VOLTA(__shfl_up)
SIMT_BEFORE_VOLTA(__shfl_down)
SIMT_BEFORE_VOLTA(__shfl_xor)
SIMT_BEFORE_VOLTA(__ballot)
SIMT_BEFORE_VOLTA(__any)
SIMT_BEFORE_VOLTA(__all)
#undef SIMT_BEFORE_VOLTA

// Atomics. Every scope is the same here.
#define SIMT_SCOPES(name)                         \
  template <class T, class... Values>             \
  T name##_block(T* address, Values... values) {  \
    return name(address, values...);              \
  }                                               \
  template <class T, class... Values>             \
  T name##_system(T* address, Values... values) { \
    return name(address, values...);              \
  }

SIMT_SCOPES(atomicAdd)
SIMT_SCOPES(atomicSub)
SIMT_SCOPES(atomicExch)
SIMT_SCOPES(atomicCAS)
SIMT_SCOPES(atomicMin)
SIMT_SCOPES(atomicMax)
SIMT_SCOPES(atomicAnd)
SIMT_SCOPES(atomicOr)
SIMT_SCOPES(atomicXor)
SIMT_SCOPES(atomicInc)
SIMT_SCOPES(atomicDec)
#undef SIMT_SCOPES

// Time, which is the emulator's and no GPU's.
inline void __nanosleep(unsigned /*nanoseconds*/) { simt::emulator::yield(); }

inline long long clock64() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

#ifndef __clang__
#define __builtin_assume(condition) static_cast<void>(0)
#endif
