/// @file
/// Dropout's validation, arguments and description.
#include "api/contract/problems/dropout.hpp"

#include "api/operations/common/operation.hpp"

namespace tierdnn {

void validate(const DropoutProblem& p) {
  require_floats(p.from);
  require_alike(p.from, {p.to});
}

Arguments arguments(DropoutForward& p) {
  return {{reads(p.from), writes(p.to), writes(p.reserve).plain(), writes(p.dropout.states).plain()}};
}

Arguments arguments(DropoutBackward& p) { return {{reads(p.from), writes(p.to), reads(p.reserve).plain()}}; }

void describe(ProblemLine& line, const DropoutProblem& p) {
  line.start("dropout").add("x", p.from.shape).add("rate", p.dropout.rate);
}

void describe(ProblemLine& line, const DropoutBackward& p) {
  describe(line, static_cast<const DropoutProblem&>(p));
  line.flag("backward", true);
}

Operations dropout_operations() { return define_operations<DropoutForward, DropoutBackward>(); }

}  // namespace tierdnn
