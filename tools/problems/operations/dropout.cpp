/// @file
/// The problem line for dropout.
#include <limits>

#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

Work dropout(Trial& t) {
  std::size_t states_bytes = 0, reserve_bytes = 0;
  CALL(t.library, cudnnDropoutGetStatesSize, t.handle, &states_bytes);
  cudnnDropoutDescriptor_t desc = NEW_DESCRIPTOR(t, Dropout);
  CALL(t.library, cudnnSetDropoutDescriptor, desc, t.handle, static_cast<float>(t.line.number("rate")),
       t.scratch(states_bytes).data, states_bytes, t.line.integer("seed", 1));

  const bool backward = t.line.flag("backward");
  const Dims dims = t.line.integers("x");
  const Argument from = t.input(backward ? "dy" : "x", dims, {.written = t.in_place()});
  const Argument to = t.output_over(from, backward ? "dx" : "y", dims);
  CALL(t.library, cudnnDropoutGetReserveSpaceSize, from.desc, &reserve_bytes);
  void* reserve = t.scratch(reserve_bytes).data;
  const auto forward_to = [=, &t](Argument y) {
    CALL(t.library, cudnnDropoutForward, t.handle, desc, from.desc, from.data, y.desc, y.data, reserve, reserve_bytes);
  };

  // Another library draws another mask.
  const double tolerance = t.library.is_tierdnn() ? 0 : std::numeric_limits<double>::infinity();
  if (!backward) return {"dropout_forward", {[=] { forward_to(to); }}, 0, tolerance};
  t.prepare([&] { forward_to(t.spare(dims)); });
  const auto call = [=, &t] {
    CALL(t.library, cudnnDropoutBackward, t.handle, desc, from.desc, from.data, to.desc, to.data, reserve,
         reserve_bytes);
  };
  return {"dropout_backward", {call}, 0, tolerance};
}

}  // namespace

Lines dropout_lines() { return {{"dropout", dropout}}; }

}  // namespace tierdnn::tools
