/// @file
/// Element types, and the step from a run-time type to a template argument.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "api/include/cudnn/convolution_algorithms.h"
#include "api/include/cudnn/recurrent.h"
#include "api/include/cudnn/reduction.h"
#include "api/include/cudnn/softmax.h"
#include "api/include/cudnn/tensor_operations.h"
#include "simt/float16.hpp"

namespace tierdnn {

using simt::BFloat16;
using simt::Half;

constexpr int size_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: return 8;
    case CUDNN_DATA_HALF:
    case CUDNN_DATA_BFLOAT16: return 2;
    case CUDNN_DATA_INT8:
    case CUDNN_DATA_UINT8: return 1;
    default: return 4;
  }
}

constexpr bool is_integer(cudnnDataType_t type) {
  return type == CUDNN_DATA_INT8 || type == CUDNN_DATA_UINT8 || type == CUDNN_DATA_INT32;
}

/// The type of the statistics and parameters that go with a tensor: Accumulator, at run time.
constexpr cudnnDataType_t wide_type(cudnnDataType_t type) {
  return type == CUDNN_DATA_DOUBLE ? type : CUDNN_DATA_FLOAT;
}

/// What tiers 1 and 2 compute in. At least float: a half-precision sum soon stops absorbing small terms.
/// Float cannot hold every int32.
template <class T>
using Accumulator = std::conditional_t<std::is_same_v<std::remove_const_t<T>, double> ||
                                           std::is_same_v<std::remove_const_t<T>, std::int32_t>,
                                       double, float>;

template <class T>
constexpr Accumulator<T> widen(const T& value) {
  return static_cast<Accumulator<T>>(value);
}

/// Rounds to nearest, ties to even. Integers saturate, and NaN becomes 0.
template <class T, class Real>
constexpr T narrow(Real value) {
  if constexpr (std::is_integral_v<T>) {
    constexpr T least = std::numeric_limits<T>::min(), most = std::numeric_limits<T>::max();
    if (value <= static_cast<Real>(least)) return least;
    if (value >= static_cast<Real>(most)) return most;
    return std::isnan(value) ? T{0} : static_cast<T>(std::rint(value));
  } else {
    return static_cast<T>(value);
  }
}

/// The most negative finite value.
template <class T>
inline constexpr Accumulator<T> lowest = std::numeric_limits<T>::lowest();
template <>
inline constexpr float lowest<Half> = -65504;
template <>
inline constexpr float lowest<BFloat16> = -0x1.FEp127F;

/// Calls `body<T>()`, a template lambda, with the floating-point type that `type` names.
template <class Body>
void with_type(cudnnDataType_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: body.template operator()<double>(); break;
    case CUDNN_DATA_HALF: body.template operator()<Half>(); break;
    case CUDNN_DATA_BFLOAT16: body.template operator()<BFloat16>(); break;
    default: body.template operator()<float>();
  }
}

/// The same for the few operations that also take integers.
template <class Body>
void with_any_type(cudnnDataType_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_INT8: body.template operator()<std::int8_t>(); break;
    case CUDNN_DATA_UINT8: body.template operator()<std::uint8_t>(); break;
    case CUDNN_DATA_INT32: body.template operator()<std::int32_t>(); break;
    default: with_type(type, body);
  }
}

}  // namespace tierdnn
