/// @file
/// Matmul's validation, arguments and description.
#include "api/contract/problems/matmul.hpp"

#include "api/operations/common/epilogue.hpp"
#include "api/operations/common/math_type.hpp"
#include "api/operations/common/operation.hpp"

namespace tierdnn {

// [matmul]
void validate(const Matmul& p) {
  require_floats(p.a);
  require_same_type(p.a, p.b);
  require(p.a.shape[3] == p.b.shape[2], "aDesc has {} columns, but bDesc has {} rows", p.a.shape[3], p.b.shape[2]);
  require(p.M() == p.a.shape[2] && p.N() == p.b.shape[3], "cDesc's matrices are {}x{}, but the product is {}x{}", p.M(),
          p.N(), p.a.shape[2], p.b.shape[3]);
  for (const Tensor* factor : {&p.a, &p.b}) {
    const Shape batch{factor->shape[0], factor->shape[1]}, wanted{p.c.shape[0], p.c.shape[1]};
    require(batch == wanted, "{}Desc has a batch of {}, but each size must be 1 or that of cDesc's, {}", factor->name,
            batch, wanted);
    require_countable(factor->shape, factor->name);
  }
  require_apart(p.c, {p.a, p.b});
  validate_epilogue(p.epilogue, p.a, p.c);
}

Arguments arguments(Matmul& p) { return epilogue_arguments(p.epilogue, p.c, {reads(p.a), reads(p.b), writes(p.c)}); }

void describe(ProblemLine& line, const Matmul& p) {
  line.start("matmul").add("m", Shape{p.M()}).add("n", Shape{p.N()}).add("k", Shape{p.K()});
  if (p.batches() > 1) line.add("batch", Shape{p.c.shape[0], p.c.shape[1]});
  describe_epilogue(line.add("math", math_name(p.math)), p.epilogue, p.c);
}

Numerics numerics(const Matmul& p) { return {static_cast<double>(p.K()), p.math}; }
// [matmul]

Operations matmul_operations() { return define_operations<Matmul>(); }

}  // namespace tierdnn
