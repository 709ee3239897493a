/// @file
/// Sums and tables of a profile's counts, for `tierdnn profile` and `tierdnn run --profile`.
#pragma once

#include <functional>
#include <span>
#include <string>

#include <tierdnn/profile.h>

#include "tools/command/report.hpp"

namespace tierdnn::tools {

using LineProfile = tierdnnLineProfile_t;
using Kernels = std::span<const tierdnnKernelProfile_t>;

struct Sum {
  double requests = 0, lanes = 0, transactions = 0, ideal = 0;
  const LineProfile* worst = nullptr;  ///< Where none wastes anything, the busiest.
};

Sum sum_where(Kernels kernels, const std::function<bool(tierdnnEvent_t)>& wanted);
Sum sum_of(Kernels kernels, tierdnnEvent_t event);

inline Cell ratio(double a, double b) { return b > 0 ? Cell(a / b) : Cell(); }

/// `rung` is empty for a program's own kernel.
Table lines_table(const std::string& rung, const tierdnnKernelProfile_t& kernel);

/// A sentence on the access that wastes most.
std::string verdict_on(const std::string& name, Kernels kernels);

}  // namespace tierdnn::tools
