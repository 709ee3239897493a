/// @file
/// Reduction's validation, arguments and description.
#include "api/contract/problems/reduction.hpp"

#include "api/operations/common/operation.hpp"

namespace tierdnn {

void validate(const ReduceTensor& p) {
  require_floats(p.a);
  require_broadcast(p.c, p.a);
  require_same_type(p.a, p.c);
}

Arguments arguments(ReduceTensor& p) {
  Arguments all{{reads(p.a), writes(p.c)}, scalars_of(p.blend)};
  if (p.indices.shape.rank > 0) all.operands.push_back(writes(p.indices).plain());
  return all;
}

void describe(ProblemLine& line, const ReduceTensor& p) {
  constexpr std::array names{"add", "mul", "min", "max", "amax", "avg", "norm1", "norm2", "mul_no_zeros"};
  line.start("reduce").add("x", p.a.shape).add("to", p.c.shape).add("op", names[p.reduction.op]);
  line.flag("indices", p.indices.data != nullptr).flag("propagate", p.reduction.propagate_nan).add(p.blend);
}

Numerics numerics(const ReduceTensor& p) { return summing(p.a, p.c); }

Operations reduction_operations() { return define_operations<ReduceTensor>(); }

}  // namespace tierdnn
