/// @file
/// A valid problem of any operation, so that one piece of code plans, stages, runs and traces them all.
#pragma once

#include "api/operations/common/operation.hpp"

namespace tierdnn {

class AnyProblem {
 public:
  /// Refuses a problem that is not valid.
  template <class Problem>
    requires std::is_convertible_v<decltype(Problem::operation), const char*>
  AnyProblem(const Problem& problem) : AnyProblem(operation_of<Problem>(), &problem) {
    operation_->validate(fields());
  }
  /// Copies one that is known to be valid.
  AnyProblem(const Operation& operation, const void* fields);
  AnyProblem(const AnyProblem& other) : AnyProblem(other.operation(), other.fields()) {}
  AnyProblem(AnyProblem&&) = default;

  const Operation& operation() const { return *operation_; }
  /// What a Rung takes.
  const void* fields() const { return fields_.data(); }
  const std::vector<Operand>& operands() const { return arguments_.operands; }
  ProblemLine line() const;
  Numerics numerics() const { return operation_->numerics(fields()); }

  Bindings bindings() const;
  /// A copy with other pointers and scalars.
  AnyProblem bound_to(const Bindings& bindings) const;
  /// A copy in which stand-ins keep only what a rung's choice may depend on. It must be bound before it can run.
  AnyProblem unbound() const;

  bool operator==(const AnyProblem& other) const {
    return operation_ == other.operation_ && operation_->equal(fields(), other.fields());
  }

 private:
  const Operation* operation_;
  std::vector<std::byte> fields_;
  Arguments arguments_;
};

}  // namespace tierdnn
