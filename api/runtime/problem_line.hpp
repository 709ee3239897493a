/// @file
/// Writes a call as the line that `tierdnn compare` takes.
#pragma once

#include <string>
#include <string_view>

#include <fmt/format.h>

#include "api/contract/blend.hpp"
#include "api/contract/point.hpp"
#include "api/runtime/call.hpp"

namespace tierdnn {

class ProblemLine {
 public:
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

  std::string_view text() const { return {text_.data(), text_.size()}; }

  static std::string of(const Call& call);

 private:
  template <class Value>
  ProblemLine& write(std::string_view key, const Value& value);
  void add_tensors(const std::vector<Operand>& operands);

  fmt::memory_buffer text_;  // Every call writes a line, so that must not cost an allocation for each word.
};

}  // namespace tierdnn
