/// @file
/// A call's operands, copied to the host, where tier 0 can repeat the call without touching the caller's memory.
#pragma once

#include <vector>

#include "api/runtime/handle.hpp"

namespace tierdnn {

class Snapshot {
 public:
  /// Copies the operands as they are after the stream's earlier work. Those that overlap still do.
  Snapshot(Handle& handle, const AnyProblem& problem);

  /// One operand's elements, in row-major order.
  std::vector<double> read(const Tensor& operand) const;
  void write(const Tensor& operand, const std::vector<double>& values);

  /// A copy in which tier 0 has made the call.
  Snapshot after_tier_0() const;

 private:
  /// Where an operand's copy begins.
  std::size_t offset_of(const Tensor& operand) const;

  const AnyProblem& problem_;
  std::vector<std::byte> bytes_;
  std::vector<std::pair<const Tensor*, std::size_t>> offsets_;
};

}  // namespace tierdnn
