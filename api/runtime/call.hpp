/// @file
/// One validated call, in the form that choosing, staging and tracing share for every operation.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include "api/contract/tensor.hpp"

namespace tierdnn {

class ProblemLine;

/// One of a problem's tensors. It points into the problem, so that staging can swap the data.
struct Operand {
  Tensor* tensor;
  bool written;
  bool described = true;  ///< False for a plain buffer, whose type and layout the caller does not choose.
  bool optional = false;  ///< Whether its data may be null.

  Operand plain() const { return {tensor, written, false, optional}; }
  Operand if_given() const { return {tensor, written, described, true}; }
};

inline Operand reads(Tensor& tensor) { return {&tensor, false}; }
inline Operand writes(Tensor& tensor) { return {&tensor, true}; }

struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

struct Call {
  template <class Problem>
  Call(Problem& problem, std::vector<Operand> operands,
       std::type_identity_t<void (*)(ProblemLine&, const Problem&)> describe)
      : operation(Problem::operation),
        problem(&problem),
        operands(std::move(operands)),
        describe([describe, &problem](ProblemLine& line) { describe(line, problem); }) {}

  std::string_view operation;
  const void* problem;
  std::vector<Operand> operands;
  std::function<void(ProblemLine&)> describe;  ///< Names the operation and its options.
  std::optional<int> algorithm;
  Workspace workspace;
};

}  // namespace tierdnn
