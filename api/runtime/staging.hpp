/// @file
/// Lets any tier take any pointer, by copying what is on the wrong side of the bus.
#pragma once

#include <vector>

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// A GPU can reach both kinds of memory, and has a stream to keep in order.
inline simt::Device& most_capable(Handle& handle) { return handle.gpu() ? *handle.gpu() : handle.device(); }

/// Copies between any two places after the stream's earlier work, and waits for it.
void copy_now(Handle& handle, void* to, const void* from, std::size_t bytes);

/// A stretch of memory, and the operands that lie in it. A copy must keep them together, or it would undo aliasing.
struct Overlap {
  std::byte* begin;
  std::size_t bytes;
  std::vector<Operand> operands;
};

/// Leaves out operands without data.
std::vector<Overlap> overlaps_among(std::vector<Operand> operands);

class Staging {
 public:
  /// Points each misplaced operand at a copy where the tier computes. Operands that overlap share one copy.
  Staging(Handle& handle, AnyProblem& problem, Workspace workspace);

  void* workspace() const { return workspace_; }

  /// Returns the outputs' own cells to the caller's memory, and waits if anything was staged.
  void write_back();

 private:
  struct Moved {
    Operand operand;
    std::byte* home;
  };

  bool misplaced(const void* memory) const;
  void move_together(const Overlap& overlap);

  Handle& handle_;
  std::vector<Moved> moved_;
  std::vector<simt::Allocation> copies_;
  void* workspace_;
};

}  // namespace tierdnn
