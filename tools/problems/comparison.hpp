/// @file
/// Runs one problem on a rung, or on NVIDIA's library, and holds the result against the reference's.
#pragma once

#include "tools/problems/trial.hpp"

namespace tierdnn::tools {

struct Outcome {
  std::string declined;  ///< Why it did not run, or empty if it did.
  double error = 0;      ///< The worst over all outputs; see Difference.
  std::string fault;     ///< The worst element, if that is beyond the tolerance.
  double seconds = 0;
};

/// The rungs that an operation has on tiers 1 and 2, from the bottom of the ladder up.
std::vector<tierdnnRung_t> rungs_of(const Handle& handle, const std::string& operation);

class Comparison {
 public:
  /// Runs the reference, which is tier 0, or tier 1 for a problem too large for that. Each run is followed by timed
  /// ones if `timed`. `before_running` sees the problem once it is set up.
  Comparison(std::string problem, const Handle& handle, bool timed,
             const std::function<void(const Trial&)>& before_running = nullptr, int reference_tier = 0);

  std::vector<tierdnnRung_t> rungs() const;  ///< Those above the reference.
  const Outcome& reference() const { return reference_; }
  Outcome run(const tierdnnRung_t& rung) const;
  Outcome run(const Library& other) const;

  /// The rungs that tier 2 runs when none is forced.
  struct Choices {
    std::string by_rule, by_find;  ///< Only convolutions have a Find.
  };
  Choices choices() const;

  double flops() const { return flops_; }
  double bytes() const { return bytes_; }

 private:
  Outcome judge(const Trial& trial, const Results& results) const;
  void select(int tier, const char* rung) const;

  std::string problem_;
  const Handle& handle_;
  bool timed_;
  int reference_tier_;
  std::string operation_;
  bool has_algorithms_;
  double flops_, bytes_;
  Results expected_;
  Outcome reference_;
};

}  // namespace tierdnn::tools
