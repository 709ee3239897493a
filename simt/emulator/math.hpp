/// @file
/// CUDA's arithmetic and bit intrinsics. The fast approximations are exact here.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "simt/emulator/language.hpp"
#include "simt/float16.hpp"

// Without these, an unqualified exp(float) would quietly compute in double, unlike CUDA's.
using std::abs, std::exp, std::expm1, std::fabs, std::floor, std::fma, std::fmax, std::fmin, std::isfinite, std::isinf,
    std::isnan, std::log, std::pow, std::rint, std::sqrt, std::tanh, std::ceil, std::copysign, std::erf, std::erfc,
    std::exp2, std::log1p, std::log2, std::round, std::trunc;

template <class A, class B, class Common = std::common_type_t<A, B>>
Common min(A a, B b) {
  if constexpr (std::is_floating_point_v<Common>) return std::fmin(Common(a), Common(b));
  return Common(a) < Common(b) ? a : b;
}

template <class A, class B, class Common = std::common_type_t<A, B>>
Common max(A a, B b) {
  if constexpr (std::is_floating_point_v<Common>) return std::fmax(Common(a), Common(b));
  return Common(a) > Common(b) ? a : b;
}

// The C library declares some of these names for itself, so they cannot be functions here.
#define __expf(x) std::exp(static_cast<float>(x))
#define __logf(x) std::log(static_cast<float>(x))
#define rsqrtf(x) (1 / std::sqrt(static_cast<float>(x)))
#define rsqrt(x) (1 / std::sqrt(x))
#define __powf(x, y) std::pow(static_cast<float>(x), static_cast<float>(y))
#define __log2f(x) std::log2(static_cast<float>(x))
inline float __fdividef(float a, float b) { return a / b; }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fadd_rn(float a, float b) { return a + b; }
inline float __fmul_rn(float a, float b) { return a * b; }
inline float __fmaf_rn(float a, float b, float c) { return std::fma(a, b, c); }
inline float __saturatef(float x) { return std::fmin(std::fmax(x, 0.0F), 1.0F); }

inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(unsigned long long bits) { return std::popcount(bits); }
inline int __clz(unsigned bits) { return std::countl_zero(bits); }
inline int __ffs(unsigned bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned>(std::uint64_t{a} * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t{a} * b >> 64; }

/// Each of the selector's four low digits, in hexadecimal, picks one of the eight bytes.
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const std::uint64_t bytes = std::uint64_t{high} << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline int __float_as_int(float value) { return std::bit_cast<int>(value); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __int_as_float(int bits) { return std::bit_cast<float>(bits); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

using __half = simt::Half;
using __half2 = simt::Float16Pair<5>;
using __nv_bfloat16 = simt::BFloat16;
using __nv_bfloat162 = simt::Float16Pair<8>;

inline __half __float2half(float value) { return value; }
inline float __half2float(const __half& value) { return value; }
inline __half __float2half_rn(float value) { return value; }
inline unsigned short __half_as_ushort(const __half& value) { return std::bit_cast<unsigned short>(value); }
inline __half __ushort_as_half(unsigned short bits) { return std::bit_cast<__half>(bits); }
inline __half2 __float22half2_rn(const float2& pair) { return {pair.x, pair.y}; }
inline __half2 __floats2half2_rn(float low, float high) { return {low, high}; }
inline float2 __half22float2(const __half2& pair) { return {pair.x, pair.y}; }

inline __nv_bfloat16 __float2bfloat16(float value) { return value; }
inline float __bfloat162float(const __nv_bfloat16& value) { return value; }
inline __nv_bfloat16 __float2bfloat16_rn(float value) { return value; }
inline __nv_bfloat162 __float22bfloat162_rn(const float2& pair) { return {pair.x, pair.y}; }
inline __nv_bfloat162 __floats2bfloat162_rn(float low, float high) { return {low, high}; }
inline float2 __bfloat1622float2(const __nv_bfloat162& pair) { return {pair.x, pair.y}; }
