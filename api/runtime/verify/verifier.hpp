/// @file
/// Which calls TIERDNN_VERIFY checks, and what a handle remembers of them.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>

#include "api/operations/common/problem_line.hpp"

namespace tierdnn {

class Verifier {
 public:
  Verifier() = default;
  /// Takes the variable's value, and refuses one that it does not know.
  explicit Verifier(const std::string& setting);

  bool is_on() const { return mode_ != Mode::off; }
  /// Whether to check this problem line, on the rung that `where` names.
  bool is_due(const ProblemLine& problem, std::string_view where) const;
  void note_checked(const ProblemLine& problem, std::string_view where);

  bool has_reported_infinity = false, has_reported_nan = false;

 private:
  enum class Mode { off, every_call, once };

  Mode mode_ = Mode::off;
  std::unordered_set<std::string> checked_;
};

/// Whether alpha, a value to fill with and the problem line's other numbers are all finite.
bool has_finite_scalars(const ProblemLine& problem);

}  // namespace tierdnn
