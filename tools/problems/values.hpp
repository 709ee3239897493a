/// @file
/// Inputs that are the same on every run, and the measure of how far two results differ.
#pragma once

#include "tools/problems/buffer.hpp"

namespace tierdnn::tools {

/// The words that `data=` takes.
const std::vector<std::string>& kinds_of_values();

/// The tensor's name is the seed.
Values seeded_values(const std::string& name, std::int64_t count, const std::string& kind);

struct Difference {
  /// The largest |got - expected| / (|expected| + the root mean square of all that is expected).
  /// Infinite if a NaN or an infinity is not matched by its like.
  double error = 0;
  std::size_t index = 0;
};

/// A divisor below `least_size` is raised to it.
Difference difference(const Values& got, const Values& expected, double least_size = 0);

}  // namespace tierdnn::tools
