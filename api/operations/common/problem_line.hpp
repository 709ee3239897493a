/// @file
/// A problem as the line that `tierdnn compare` takes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/contract/blend.hpp"
#include "api/contract/point.hpp"
#include "api/operations/common/arguments.hpp"

namespace tierdnn {

class ProblemLine {
 public:
  struct Option {
    std::string key, value;
  };

  ProblemLine& start(std::string_view operation);
  ProblemLine& add(std::string_view key, std::string_view word);
  ProblemLine& add(std::string_view key, double number);
  ProblemLine& add(std::string_view key, const Shape& shape);
  /// Only the last `rank` axes.
  ProblemLine& add(std::string_view key, Point point, int rank);
  /// Only if it is set.
  ProblemLine& flag(std::string_view key, bool set);
  /// Only what differs from alpha 1 and beta 0.
  ProblemLine& add(Blend blend, const std::string& prefix = "");
  /// The first operand sets the line's type and layout, and each one that differs says how.
  void add_tensors(const std::vector<Operand>& operands);

  std::string_view operation() const { return operation_; }
  const std::vector<Option>& options() const { return options_; }
  std::string text() const;

 private:
  std::string_view operation_;
  std::vector<Option> options_;
};

}  // namespace tierdnn
