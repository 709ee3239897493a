/// @file
/// The CTC loss's validation, arguments and description.
#include "api/contract/problems/ctc.hpp"

#include "api/operations/common/operation.hpp"

namespace tierdnn {

void validate(const CtcLoss& p) {
  require_floats(p.x);
  require(p.x.shape.rank >= 3 && p.x.shape.elements(3) == 1, "{}Desc is {}, but must be frames x sequences x classes",
          p.x.name, p.x.shape);
  require(p.blank >= 0 && p.blank < p.C(), "blank is {}, but the classes are 0 to {}", p.blank, p.C() - 1);
  require(p.longest >= 0, "the longest target has {} labels, but must have 0 or more", p.longest);
  require_support(p.longest < 1 << 29, "the longest target has {} labels, which is past the limit of 2^29", p.longest);
  require_countable({p.T(), p.N(), 2 * p.longest + 1}, "the lattice");
  if (!p.has_gradient()) return;
  require_alike(p.x, {p.dx});
  require_apart(p.dx, {p.x});
}

Arguments arguments(CtcLoss& p) {
  const Operand labels = reads(p.labels).plain();
  std::vector operands{reads(p.x), p.labels.shape.rank > 0 ? labels : labels.if_given(), reads(p.label_lengths).plain(),
                       reads(p.input_lengths).plain(), writes(p.costs).plain()};
  if (p.has_gradient()) operands.push_back(writes(p.dx));
  return {std::move(operands)};
}

void describe(ProblemLine& line, const CtcLoss& p) {
  line.start("ctc").add("x", Shape{p.T(), p.N(), p.C()}).add("longest", Shape{p.longest});
  line.flag("padded", !p.concatenated).flag("probabilities", !p.softmax);
  if (p.blank != 0) line.add("blank", Shape{p.blank});
  if (!p.has_gradient()) line.add("gradient", "0");
}

Numerics numerics(const CtcLoss& p) { return {1.0 * p.T() + p.C() + p.longest}; }

Operations ctc_operations() { return define_operations<CtcLoss>(); }

}  // namespace tierdnn
