/// @file
/// The spatial transformer, as the tiers see it. theta is packed N x 2 x 3, and a grid packed N x P.h x P.w x 2.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

/// A gradient takes the place of the tensor that it belongs to.
struct GridProblem {
  int N;
  Point P;
  Tensor theta, grid;
};

struct GridForward : GridProblem {
  static constexpr const char* operation = "grid_forward";
};

struct GridBackward : GridProblem {
  static constexpr const char* operation = "grid_backward";
};

struct Sampler {
  int N, C;
  Point H, P;  ///< The sizes of an input and an output image. Both have depth 1.
};

struct SamplerForward {
  static constexpr const char* operation = "sampler_forward";
  Sampler sampler;
  Tensor x, grid, y;
  Blend blend;
};

struct SamplerBackward {
  static constexpr const char* operation = "sampler_backward";
  Sampler sampler;
  Tensor x, grid, dy, dx, dgrid;
  Blend blend, grid_blend;
};

}  // namespace tierdnn
