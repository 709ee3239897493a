/// @file
/// What a graph is lowered to: a list of ordinary problems, each with its plan.
#pragma once

#include <functional>
#include <memory>

#include "api/runtime/plan.hpp"

namespace tierdnn::graph {

/// Where a tensor lies, before any call has said where that is. In a problem it is disguised as a pointer, which is
/// equal to others and aligned as the real one will be. That is all that a rung's choice may depend on.
struct Place {
  static constexpr int offset_bits = 48;

  static Place of(const void* stand_in) {
    const auto bits = reinterpret_cast<std::uintptr_t>(stand_in);
    return {(bits >> offset_bits) - 1, bits & ((std::uintptr_t{1} << offset_bits) - 1)};
  }
  void* stand_in() const {
    return reinterpret_cast<void*>((buffer + 1) << offset_bits | offset);  // NOLINT(performance-no-int-to-ptr)
  }

  std::size_t buffer;  ///< First come the graph's values, then the temporaries.
  std::size_t offset;  ///< In bytes, from a multiple of 16.
};

// [program]
struct Step {
  AnyProblem problem;
  std::vector<int> nodes;  ///< Those whose work it does, or helps with.
  std::shared_ptr<const Plan> plan;
  std::size_t workspace_offset = 0;  ///< Of the rung's own part.
};

struct Program {
  struct Temporary {
    std::size_t bytes, workspace_offset = 0;
  };

  /// The step whose rung an engine names: the first convolution, matmul or attention, or else the last step.
  std::size_t lead() const;

  std::vector<Step> steps;
  std::size_t first_temporary = 0;  ///< Its number as a buffer.
  std::vector<Temporary> temporaries;
  std::size_t workspace_bytes = 0;
  bool may_use_tf32 = false, may_vary = false;
};
// [program]

/// Shares out the workspace among the temporaries and the plans, which every step must have by now.
void lay_out_workspace(Program& program);

}  // namespace tierdnn::graph
