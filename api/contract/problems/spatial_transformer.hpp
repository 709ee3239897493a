/// @file
/// The spatial transformer, as the tiers see it. theta is packed N x 2 x 3, and a grid packed N x P.h x P.w x 2.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

struct GridForward {
  static constexpr const char* operation = "grid_forward";
  int N;
  Point P;
  Tensor theta, grid;

  bool operator==(const GridForward&) const = default;
};

struct GridBackward {
  static constexpr const char* operation = "grid_backward";
  int N;
  Point P;
  Tensor dgrid, dtheta;

  bool operator==(const GridBackward&) const = default;
};

struct Sampler {
  int N, C;
  Point H, P;  ///< The sizes of an input and an output image. Both have depth 1.

  bool operator==(const Sampler&) const = default;
};

struct SamplerForward {
  static constexpr const char* operation = "sampler_forward";
  Sampler sampler;
  Tensor x, grid, y;
  Blend blend;

  bool operator==(const SamplerForward&) const = default;
};

struct SamplerBackward {
  static constexpr const char* operation = "sampler_backward";
  Sampler sampler;
  Tensor x, grid, dy, dx, dgrid;
  Blend blend, grid_blend;

  bool operator==(const SamplerBackward&) const = default;
};

}  // namespace tierdnn
