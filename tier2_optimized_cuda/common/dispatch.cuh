/// @file
/// From a value that is known at run time to code that was compiled for it.
#pragma once

#include "api/contract/types.hpp"
#include "simt/kernel.cuh"

namespace tierdnn::tier2 {

/// with_type() without double. Kernels cost time to compile, and few networks would use those.
template <class Body>
void with_small_type(cudnnDataType_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_HALF: body.template operator()<Half>(); break;
    case CUDNN_DATA_BFLOAT16: body.template operator()<BFloat16>(); break;
    default: body.template operator()<float>();
  }
}

/// Calls `body<index>()`, for an index below `Count`.
template <int Count, class Body>
void with_index(int index, const Body& body) {
  if (index == Count - 1) return body.template operator()<Count - 1>();
  if constexpr (Count > 1) with_index<Count - 1>(index, body);
}

/// Calls `body(value)`, from a place of its own for each of the `Cases`. Once `body` is inlined there, its tests of
/// the value vanish, so a vector pays for one test and not one for each element.
template <auto... Cases, class Value, class Body>
__device__ auto with_constant(Value value, const Body& body) {
  decltype(body(value)) result;
  const bool done = ((value == Cases && (result = body(Cases), true)) || ...);
  return done ? result : body(value);
}

}  // namespace tierdnn::tier2
