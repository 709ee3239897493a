/// @file
/// Element types, and the step from a run-time type to a template argument.
#pragma once

#include <limits>
#include <type_traits>

#include "api/include/cudnn.h"
#include "simt/float16.hpp"

namespace tierdnn {

using simt::BFloat16;
using simt::Half;

constexpr int size_of(cudnnDataType_t type) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: return 8;
    case CUDNN_DATA_HALF:
    case CUDNN_DATA_BFLOAT16: return 2;
    default: return 4;
  }
}

/// What tiers 1 and 2 compute in. At least float: a half-precision sum soon stops absorbing small terms.
template <class T>
using Accumulator = std::conditional_t<std::is_same_v<std::remove_const_t<T>, double>, double, float>;

template <class T>
constexpr Accumulator<T> widen(const T& value) {
  return static_cast<Accumulator<T>>(value);
}

/// The most negative finite value.
template <class T>
inline constexpr Accumulator<T> lowest = std::numeric_limits<T>::lowest();
template <>
inline constexpr float lowest<Half> = -65504;
template <>
inline constexpr float lowest<BFloat16> = -0x1.FEp127F;

/// Calls `body<T>()`, a template lambda, with the C++ type that `type` names.
template <class Body>
void with_type(cudnnDataType_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: body.template operator()<double>(); break;
    case CUDNN_DATA_HALF: body.template operator()<Half>(); break;
    case CUDNN_DATA_BFLOAT16: body.template operator()<BFloat16>(); break;
    default: body.template operator()<float>();
  }
}

}  // namespace tierdnn
