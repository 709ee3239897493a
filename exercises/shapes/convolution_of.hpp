/// @file
/// From one of the library's convolution calls to the labs' struct.
#pragma once

#include "exercises/runner/rungs.hpp"
#include "exercises/shapes/convolution.cuh"

namespace lab {

inline bool is_plain_convolution(const Call& call) {
  return call.overwrites() && call.number("groups", 1) == 1 && call.number("flip", 0) == 0 &&
         call.number("pad", 0) >= 0 && call.number("stride", 1) >= 1 && call.number("dilation", 1) >= 1;
}

/// A gradient may stand for its tensor.
inline Convolution convolution_of(const Call& call, const Tensor& x, const Tensor& w, const Tensor& y) {
  const auto option = [&](const char* key, float otherwise) { return static_cast<int>(call.number(key, otherwise)); };
  return {x.N, x.C, x.H, x.W, w.N, w.H, w.W, y.H, y.W, option("pad", 0), option("stride", 1), option("dilation", 1)};
}

}  // namespace lab
