/// @file
/// Where a backward pass collects one channel's gradient, so that it is rounded only once.
#pragma once

#include <vector>

#include "api/contract/point.hpp"

namespace tierdnn::tier0 {

class PlaneSums {
 public:
  explicit PlaneSums(Point size) : size_(size), sums_(volume(size)) {}
  double& operator[](Point at) { return sums_[(std::int64_t{at.d} * size_.h + at.h) * size_.w + at.w]; }

 private:
  Point size_;
  std::vector<double> sums_;
};

}  // namespace tierdnn::tier0
