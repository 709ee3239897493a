/// @file
/// What cuda_fp16.h and cuda_bf16.h share. Each function is a template that takes either type, and rounds once.
#pragma once

#include <bit>
#include <cmath>

#include "cuda_runtime.h"
#include "math_functions.h"

namespace simt {

// The first argument decides the type, and the others may be anything that converts to it.
template <int E>
using AnyOne = std::type_identity_t<Float16<E>>;

// NOLINTBEGIN(bugprone-macro-parentheses): their parameters are names and operators.
#define SIMT_UNARY(one, pair, result)            \
  template <int E>                               \
  Float16<E> one(const Float16<E>& value) {      \
    const double a = static_cast<float>(value);  \
    return result;                               \
  }                                              \
  template <int E>                               \
  Float16Pair<E> pair(const Float16Pair<E>& a) { \
    return {one(a.x), one(a.y)};                 \
  }

#define SIMT_BINARY(one, pair, result)                                          \
  template <int E>                                                              \
  Float16<E> one(const Float16<E>& first, const AnyOne<E>& second) {            \
    const double a = static_cast<float>(first), b = static_cast<float>(second); \
    return result;                                                              \
  }                                                                             \
  template <int E>                                                              \
  Float16Pair<E> pair(const Float16Pair<E>& a, const Float16Pair<E>& b) {       \
    return {one(a.x, b.x), one(a.y, b.y)};                                      \
  }

#define SIMT_TERNARY(one, pair, finish)                                                                  \
  template <int E>                                                                                       \
  Float16<E> one(const Float16<E>& a, const AnyOne<E>& b, const AnyOne<E>& c) {                          \
    const double sum = std::fma(static_cast<double>(a), static_cast<double>(b), static_cast<double>(c)); \
    return finish;                                                                                       \
  }                                                                                                      \
  template <int E>                                                                                       \
  Float16Pair<E> pair(const Float16Pair<E>& a, const Float16Pair<E>& b, const Float16Pair<E>& c) {       \
    return {one(a.x, b.x, c.x), one(a.y, b.y, c.y)};                                                     \
  }

// A pair's comparison gives 1 or 0 for each half, and that with a b in its name whether both hold.
#define SIMT_COMPARISON(name, symbol)                                             \
  template <int E>                                                                \
  bool __h##name(const Float16<E>& a, const AnyOne<E>& b) {                       \
    return static_cast<float>(a) symbol static_cast<float>(b);                    \
  }                                                                               \
  template <int E>                                                                \
  Float16Pair<E> __h##name##2(const Float16Pair<E>& a, const Float16Pair<E>& b) { \
    return {__h##name(a.x, b.x) ? 1.0 : 0.0, __h##name(a.y, b.y) ? 1.0 : 0.0};    \
  }                                                                               \
  template <int E>                                                                \
  bool __hb##name##2(const Float16Pair<E>& a, const Float16Pair<E>& b) {          \
    return __h##name(a.x, b.x) && __h##name(a.y, b.y);                            \
  }                                                                               \
  template <int E>                                                                \
  bool operator symbol(const Float16Pair<E>& a, const Float16Pair<E>& b) {        \
    return __hb##name##2(a, b);                                                   \
  }

#define SIMT_PAIR_OPERATOR(symbol, assignment)                                       \
  template <int E>                                                                   \
  Float16Pair<E> operator symbol(const Float16Pair<E>& a, const Float16Pair<E>& b) { \
    return {a.x symbol b.x, a.y symbol b.y};                                         \
  }                                                                                  \
  template <int E>                                                                   \
  Float16Pair<E>& operator assignment(Float16Pair<E>& a, const Float16Pair<E>& b) {  \
    return a = a symbol b;                                                           \
  }

#define SIMT_SELECTION(Result, name, result) \
  template <int E>                           \
  Result name(const Float16Pair<E>& a) {     \
    return result;                           \
  }

// NOLINTEND(bugprone-macro-parentheses)

inline double clamp_to_unit(double value) { return std::fmin(std::fmax(value, 0), 1); }

SIMT_UNARY(__hneg, __hneg2, -a)
SIMT_UNARY(__habs, __habs2, std::fabs(a))
SIMT_UNARY(hsqrt, h2sqrt, std::sqrt(a))
SIMT_UNARY(hrsqrt, h2rsqrt, 1 / std::sqrt(a))
SIMT_UNARY(hrcp, h2rcp, 1 / a)
SIMT_UNARY(hexp, h2exp, std::exp(a))
SIMT_UNARY(hexp2, h2exp2, std::exp2(a))
SIMT_UNARY(hexp10, h2exp10, std::pow(10.0, a))
SIMT_UNARY(hlog, h2log, std::log(a))
SIMT_UNARY(hlog2, h2log2, std::log2(a))
SIMT_UNARY(hlog10, h2log10, std::log10(a))
SIMT_UNARY(hsin, h2sin, std::sin(a))
SIMT_UNARY(hcos, h2cos, std::cos(a))
SIMT_UNARY(htanh, h2tanh, std::tanh(a))
SIMT_UNARY(hfloor, h2floor, std::floor(a))
SIMT_UNARY(hceil, h2ceil, std::ceil(a))
SIMT_UNARY(hrint, h2rint, std::rint(a))
SIMT_UNARY(htrunc, h2trunc, std::trunc(a))
SIMT_BINARY(__hadd, __hadd2, a + b)
SIMT_BINARY(__hsub, __hsub2, a - b)
SIMT_BINARY(__hmul, __hmul2, a* b)
SIMT_BINARY(__hdiv, __h2div, a / b)
SIMT_BINARY(__hadd_rn, __hadd2_rn, a + b)
SIMT_BINARY(__hsub_rn, __hsub2_rn, a - b)
SIMT_BINARY(__hmul_rn, __hmul2_rn, a* b)
SIMT_BINARY(__hadd_sat, __hadd2_sat, clamp_to_unit(a + b))
SIMT_BINARY(__hsub_sat, __hsub2_sat, clamp_to_unit(a - b))
SIMT_BINARY(__hmul_sat, __hmul2_sat, clamp_to_unit(a* b))
SIMT_BINARY(__hmax, __hmax2, std::fmax(a, b))
SIMT_BINARY(__hmin, __hmin2, std::fmin(a, b))
SIMT_TERNARY(__hfma, __hfma2, sum)
SIMT_TERNARY(__hfma_sat, __hfma2_sat, clamp_to_unit(sum))
SIMT_TERNARY(__hfma_relu, __hfma2_relu, sum < 0 ? 0 : sum)
SIMT_COMPARISON(eq, ==)
SIMT_COMPARISON(ne, !=)
SIMT_COMPARISON(lt, <)
SIMT_COMPARISON(le, <=)
SIMT_COMPARISON(gt, >)
SIMT_COMPARISON(ge, >=)
SIMT_PAIR_OPERATOR(+, +=)
SIMT_PAIR_OPERATOR(-, -=)
SIMT_PAIR_OPERATOR(*, *=)
SIMT_PAIR_OPERATOR(/, /=)
SIMT_SELECTION(Float16Pair<E>, operator-, __hneg2(a))
SIMT_SELECTION(float, __low2float, a.x)
SIMT_SELECTION(float, __high2float, a.y)
SIMT_SELECTION(Float16Pair<E>, __lowhigh2highlow, (Float16Pair<E>{a.y, a.x}))
#undef SIMT_UNARY
#undef SIMT_BINARY
#undef SIMT_TERNARY
#undef SIMT_COMPARISON
#undef SIMT_PAIR_OPERATOR
#undef SIMT_SELECTION

template <int E>
bool __hisnan(const Float16<E>& a) {
  return std::isnan(static_cast<float>(a));
}

/// -1, 0 or 1.
template <int E>
int __hisinf(const Float16<E>& a) {
  return std::isinf(static_cast<float>(a)) ? a < 0 ? -1 : 1 : 0;
}

/// Rounds towards `goal`, which is 0 or an infinity, by stepping back from the nearest if that lies the other way.
template <class Small>
Small round_towards(float value, float goal) {
  const Small nearest = value;
  if (std::isnan(value) || nearest == value || (nearest > value) == (goal > value)) return nearest;
  const int step = std::fabs(nearest) > std::fabs(value) ? -1 : 1;
  return std::bit_cast<Small>(static_cast<unsigned short>(std::bit_cast<unsigned short>(nearest) + step));
}

}  // namespace simt

/// The functions that have the type in their names: `half` or `bfloat16`.
#define SIMT_CONVERSIONS(name, names, One, Pair)                                                     \
  inline One __float2##name##_rz(float value) { return simt::round_towards<One>(value, 0); }         \
  inline One __float2##name##_ru(float value) { return simt::round_towards<One>(value, INFINITY); }  \
  inline One __float2##name##_rd(float value) { return simt::round_towards<One>(value, -INFINITY); } \
  inline One __double2##name(double value) { return value; }                                         \
  inline One __int2##name##_rn(int value) { return value; }                                          \
  inline One __uint2##name##_rn(unsigned value) { return value; }                                    \
  inline int __##name##2int_rn(One value) { return __float2int_rn(value); }                          \
  inline int __##name##2int_rz(One value) { return __float2int_rz(value); }                          \
  inline int __##name##2int_ru(One value) { return __float2int_ru(value); }                          \
  inline int __##name##2int_rd(One value) { return __float2int_rd(value); }                          \
  inline unsigned __##name##2uint_rn(One value) { return __float2uint_rn(value); }                   \
  inline unsigned __##name##2uint_rz(One value) { return __float2uint_rz(value); }                   \
  inline short __##name##_as_short(One value) { return std::bit_cast<short>(value); }                \
  inline One __short_as_##name(short bits) { return std::bit_cast<One>(bits); }                      \
  inline Pair make_##names(One low, One high) { return {low, high}; }                                \
  inline Pair __halves2##names(One low, One high) { return {low, high}; }                            \
  inline Pair __##name##2##names(One value) { return {value, value}; }                               \
  inline Pair __float2##names##_rn(float value) { return {value, value}; }                           \
  inline One __low2##name(Pair pair) { return pair.x; }                                              \
  inline One __high2##name(Pair pair) { return pair.y; }                                             \
  inline Pair __low2##names(Pair pair) { return {pair.x, pair.x}; }                                  \
  inline Pair __high2##names(Pair pair) { return {pair.y, pair.y}; }                                 \
  inline Pair __lows2##names(Pair a, Pair b) { return {a.x, b.x}; }                                  \
  inline Pair __highs2##names(Pair a, Pair b) { return {a.y, b.y}; }
