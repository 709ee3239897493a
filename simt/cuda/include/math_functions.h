/// @file
/// The floating-point functions that CUDA adds to C's. The fast approximations are exact here.
#pragma once

#include <bit>
#include <cfenv>
#include <cmath>
#include <numbers>

#include "simt/emulator/math.hpp"
#include "simt/emulator/saturate.hpp"

// The C library declares these names for itself, so they cannot be functions here.
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf
#define __exp10f exp10f
#define __log10f log10f

namespace simt::emulator {

/// `compute()` in another rounding mode. The asm and the volatile keep the compiler from moving the arithmetic out.
template <class T, class Compute>
T rounded(int mode, Compute compute) {
  std::fesetround(mode);
  asm volatile("" : : "r"(&compute) : "memory");
  const volatile T result = compute();
  std::fesetround(FE_TONEAREST);
  return result;
}

/// The x at which erfc(x) = y, by bisection.
inline double inverse_erfc(double y) {
  if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
  double low = -7, high = 28;
  for (int i = 0; i < 70; ++i) (std::erfc((low + high) / 2) > y ? low : high) = (low + high) / 2;
  return y == 1 ? 0 : low;
}

}  // namespace simt::emulator

// Arithmetic and conversions that name their rounding: to nearest, towards zero, up or down.
#define SIMT_ROUNDED(T, name, mode, result, ...)                                     \
  inline T name(__VA_ARGS__) {                                                       \
    return simt::emulator::rounded<T>(mode, [&] { return static_cast<T>(result); }); \
  }
#define SIMT_TO_INTEGER(Integer, name, Real, round) \
  inline Integer name(Real value) { return simt::emulator::saturate<Integer>(round(value)); }
#define SIMT_ROUNDING(suffix, mode, round)                                                    \
  SIMT_ROUNDED(float, __fsub_##suffix, mode, a - b, float a, float b)                         \
  SIMT_ROUNDED(float, __fdiv_##suffix, mode, a / b, float a, float b)                         \
  SIMT_ROUNDED(float, __fsqrt_##suffix, mode, std::sqrt(a), float a)                          \
  SIMT_ROUNDED(double, __dadd_##suffix, mode, a + b, double a, double b)                      \
  SIMT_ROUNDED(double, __dsub_##suffix, mode, a - b, double a, double b)                      \
  SIMT_ROUNDED(double, __dmul_##suffix, mode, a* b, double a, double b)                       \
  SIMT_ROUNDED(double, __ddiv_##suffix, mode, a / b, double a, double b)                      \
  SIMT_ROUNDED(double, __drcp_##suffix, mode, 1 / a, double a)                                \
  SIMT_ROUNDED(double, __dsqrt_##suffix, mode, std::sqrt(a), double a)                        \
  SIMT_ROUNDED(double, __fma_##suffix, mode, std::fma(a, b, c), double a, double b, double c) \
  SIMT_ROUNDED(float, __double2float_##suffix, mode, a, double a)                             \
  SIMT_ROUNDED(float, __int2float_##suffix, mode, a, int a)                                   \
  SIMT_ROUNDED(float, __uint2float_##suffix, mode, a, unsigned a)                             \
  SIMT_ROUNDED(float, __ll2float_##suffix, mode, a, long long a)                              \
  SIMT_ROUNDED(float, __ull2float_##suffix, mode, a, unsigned long long a)                    \
  SIMT_ROUNDED(double, __ll2double_##suffix, mode, a, long long a)                            \
  SIMT_ROUNDED(double, __ull2double_##suffix, mode, a, unsigned long long a)                  \
  SIMT_TO_INTEGER(int, __float2int_##suffix, float, round)                                    \
  SIMT_TO_INTEGER(unsigned, __float2uint_##suffix, float, round)                              \
  SIMT_TO_INTEGER(long long, __float2ll_##suffix, float, round)                               \
  SIMT_TO_INTEGER(unsigned long long, __float2ull_##suffix, float, round)                     \
  SIMT_TO_INTEGER(int, __double2int_##suffix, double, round)                                  \
  SIMT_TO_INTEGER(unsigned, __double2uint_##suffix, double, round)                            \
  SIMT_TO_INTEGER(long long, __double2ll_##suffix, double, round)                             \
  SIMT_TO_INTEGER(unsigned long long, __double2ull_##suffix, double, round)
// simt/emulator/math.hpp has these for rounding to nearest.
#define SIMT_DIRECTED_ROUNDING(suffix, mode, round)                   \
  SIMT_ROUNDING(suffix, mode, round)                                  \
  SIMT_ROUNDED(float, __fadd_##suffix, mode, a + b, float a, float b) \
  SIMT_ROUNDED(float, __fmul_##suffix, mode, a* b, float a, float b)  \
  SIMT_ROUNDED(float, __frcp_##suffix, mode, 1 / a, float a)          \
  SIMT_ROUNDED(float, __fmaf_##suffix, mode, std::fma(a, b, c), float a, float b, float c)

SIMT_ROUNDING(rn, FE_TONEAREST, std::rint)
SIMT_DIRECTED_ROUNDING(rz, FE_TOWARDZERO, std::trunc)
SIMT_DIRECTED_ROUNDING(ru, FE_UPWARD, std::ceil)
SIMT_DIRECTED_ROUNDING(rd, FE_DOWNWARD, std::floor)
#undef SIMT_DIRECTED_ROUNDING
#undef SIMT_ROUNDING
#undef SIMT_TO_INTEGER
#undef SIMT_ROUNDED

inline double __int2double_rn(int value) { return value; }
inline double __uint2double_rn(unsigned value) { return value; }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline int __double2hiint(double value) { return std::bit_cast<int2>(value).y; }
inline int __double2loint(double value) { return std::bit_cast<int2>(value).x; }
inline double __hiloint2double(int high, int low) { return std::bit_cast<double>(int2{low, high}); }
inline float __frsqrt_rn(float x) { return static_cast<float>(1 / std::sqrt(static_cast<double>(x))); }
inline float fdividef(float a, float b) { return a / b; }

// Each has a form for double, and one ending in f. They are declared as C's, since a newer C library has some too.
#define SIMT_FUNCTION(name, result)                                   \
  extern "C" inline double name(double x) noexcept { return result; } \
  extern "C" inline float name##f(float x) noexcept { return static_cast<float>(name(x)); }

SIMT_FUNCTION(sinpi, std::sin(std::numbers::pi* std::remainder(x, 2)))
SIMT_FUNCTION(cospi, std::cos(std::numbers::pi* std::remainder(x, 2)))
SIMT_FUNCTION(rcbrt, 1 / std::cbrt(x))
SIMT_FUNCTION(normcdf, std::erfc(-x / std::numbers::sqrt2) / 2)
SIMT_FUNCTION(normcdfinv, -std::numbers::sqrt2* simt::emulator::inverse_erfc(2 * x))
SIMT_FUNCTION(erfcinv, simt::emulator::inverse_erfc(x))
SIMT_FUNCTION(erfinv, std::fabs(x) < 1e-5 ? x / 2 / std::numbers::inv_sqrtpi : simt::emulator::inverse_erfc(1 - x))
#undef SIMT_FUNCTION

inline double rhypot(double a, double b) { return 1 / std::hypot(a, b); }
inline float rhypotf(float a, float b) { return 1 / std::hypot(a, b); }
inline double norm3d(double a, double b, double c) { return std::hypot(a, b, c); }
inline float norm3df(float a, float b, float c) { return std::hypot(a, b, c); }
inline float rnorm3df(float a, float b, float c) { return 1 / std::hypot(a, b, c); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }

inline void sincospi(double x, double* sine, double* cosine) {
  *sine = sinpi(x);
  *cosine = cospi(x);
}

inline void sincospif(float x, float* sine, float* cosine) {
  *sine = sinpif(x);
  *cosine = cospif(x);
}
