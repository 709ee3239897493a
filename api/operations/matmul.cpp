/// @file
/// Matmul's validation, arguments and description.
#include "api/contract/problems/matmul.hpp"

#include "api/operations/activation.hpp"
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

void validate(const BiasActivationBackward& p) {
  require_floats(p.dy);
  require(p.dy.shape.rank == 2, "dyDesc is {}, but must be a matrix", p.dy.shape);
  require_alike(p.dy, {p.z, p.dz});
  require_same_type(p.dy, p.dbias);
  require(p.dbias.shape == Shape{1, p.N()}, "dbiasDesc is {}, but must be a row of {}", p.dbias.shape, p.N());
  require_apart(p.dbias, {p.z, p.dy, p.dz});
}

Arguments arguments(BiasActivationBackward& p) {
  const Operand z = p.f.mode == CUDNN_ACTIVATION_IDENTITY ? reads(p.z).if_given() : reads(p.z);
  return {{reads(p.dy), z, writes(p.dz).if_given(), writes(p.dbias)}};
}

void describe(ProblemLine& line, const BiasActivationBackward& p) {
  describe_activation(line.start("bias_activation_backward").add("m", Shape{p.M()}).add("n", Shape{p.N()}), p.f);
  line.flag("only_bias", p.dz.data == nullptr);
}

Numerics numerics(const BiasActivationBackward& p) { return summing(p.dy, p.dbias); }

Operations matmul_operations() { return define_operations<Matmul, BiasActivationBackward>(); }

}  // namespace tierdnn
