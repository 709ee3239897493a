#include "api/operations/tensor_operations.hpp"

namespace tierdnn {

void validate(const AddTensor& p) {
  require_floats(p.c);
  require_broadcast(p.a, p.c);
  require_same_type(p.c, p.a);
}

Arguments arguments(AddTensor& p) { return {{writes(p.c), reads(p.a)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const AddTensor& p) {
  line.start("add").add("x", p.c.shape).add("a", p.a.shape).add(p.blend);
}

void validate(const TransformTensor& p) { require_broadcast(p.x, p.y); }

Arguments arguments(TransformTensor& p) { return {{reads(p.x), writes(p.y)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const TransformTensor& p) {
  line.start("transform").add("x", p.y.shape).add(p.blend);
  if (p.x.shape != p.y.shape) line.add("from", p.x.shape);
}

void validate(const SetTensor& p) { require_floats(p.y); }
Arguments arguments(SetTensor& p) { return {{writes(p.y)}, {&p.value}}; }
void describe(ProblemLine& line, const SetTensor& p) { line.start("fill").add("x", p.y.shape).add("value", p.value); }

void validate(const ScaleTensor& p) { require_floats(p.y); }
Arguments arguments(ScaleTensor& p) { return {{writes(p.y)}, {&p.alpha}}; }
void describe(ProblemLine& line, const ScaleTensor& p) {
  line.start("scale").add("x", p.y.shape).add("alpha", p.alpha);
}

void validate(const OpTensor& p) {
  require_floats(p.c);
  for (const Tensor* input : {&p.a, &p.b}) {
    require_broadcast(*input, p.c);
    require_same_type(p.c, *input);
  }
}

Arguments arguments(OpTensor& p) {
  return {{writes(p.c), reads(p.a), is_unary(p.f) ? reads(p.b).plain() : reads(p.b)},
          {&p.f.alpha1, &p.f.alpha2, &p.blend.beta}};
}

void describe(ProblemLine& line, const OpTensor& p) {
  line.start("binary").add("x", p.c.shape).add("a", p.a.shape).add("b", p.b.shape);
  line.add("op", std::array{"add", "mul", "min", "max", "sqrt", "not"}[p.f.op]).flag("propagate", p.f.propagate_nan);
  line.add({p.f.alpha1, p.blend.beta}).add("alpha2", p.f.alpha2);
}

Operations tensor_operations_operations() {
  return define_operations<AddTensor, TransformTensor, SetTensor, ScaleTensor, OpTensor>();
}

}  // namespace tierdnn
