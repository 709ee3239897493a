/// @file
/// How long the rest of a problem's runs will take.
#pragma once

#include <algorithm>

#include "tools/problems/trial.hpp"

namespace tierdnn::tools {

/// About what one pass over the problem takes on a core of a CPU, be it on tier 0 or on the emulator.
inline double seconds_on_a_cpu(const Trial& trial) {
  return (trial.work().flops + trial.work().window_cells) / 0.5e9 + trial.bytes() / 100e6;
}

/// Takes the runs that are left to be like those that are done, and until there are some, like a guess.
class Forecast {
 public:
  Forecast(std::size_t runs, double guess) : runs_left_(static_cast<double>(runs)), seconds_(guess) {}

  void add_run(double seconds) {
    seconds_ += seconds;
    ++samples_;
    --runs_left_;
  }
  double seconds_left() const { return std::max(runs_left_, 0.0) * seconds_ / samples_; }

 private:
  double runs_left_, seconds_, samples_ = 1;
};

}  // namespace tierdnn::tools
