#include "api/operations/local_norm.hpp"

namespace tierdnn {
namespace {

ProblemLine& describe_norm(ProblemLine& line, const char* operation, const Tensor& x, const LocalNorm& norm) {
  return line.start(operation).add("x", x.shape).add("n", norm.n).add("a", norm.a).add("b", norm.b).add("k", norm.k);
}

ProblemLine& describe_divisive(ProblemLine& line, const DivisiveNormProblem& p) {
  return describe_norm(line, "divisive_norm", p.x, p.norm).add("means", p.means.data != nullptr);
}

}  // namespace

void validate(const LrnForward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.y});
  require_apart(p.y, {p.x});
}

Arguments arguments(LrnForward& p) { return {{reads(p.x), writes(p.y)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const LrnForward& p) { describe_norm(line, "lrn", p.x, p.norm).add(p.blend); }

void validate(const LrnBackward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.dy, p.dx});
  require_apart(p.dx, {p.x, p.dy});
}

Arguments arguments(LrnBackward& p) { return {{reads(p.x), reads(p.dy), writes(p.dx)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const LrnBackward& p) {
  describe_norm(line, "lrn", p.x, p.norm).flag("backward", true).add(p.blend);
}

DivisiveNorm divisive_norm_over(const LocalNorm& norm, const Tensor& x) {
  require(x.shape.rank >= 3 && x.shape.rank <= 5, "xDesc is {}, but must have 1 to 3 spatial axes", x.shape);
  const Point window = to_point(last_axes({norm.n, norm.n, norm.n}, x.shape.rank - 2), 0, 1);
  return {norm, x.shape[0], x.shape[1], to_point(x.shape, 2, 1), window};
}

void validate(const DivisiveNormForward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.y});
  require_apart(p.y, {p.x});
}

Arguments arguments(DivisiveNormForward& p) {
  return {{reads(p.x), reads(p.means).plain().if_given(), writes(p.y)}, scalars_of(p.blend)};
}

void describe(ProblemLine& line, const DivisiveNormForward& p) { describe_divisive(line, p).add(p.blend); }

void validate(const DivisiveNormBackward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.dx});
  require_apart(p.dx, {p.x, p.means, p.dy});
  require_apart(p.dmeans, {p.x, p.means, p.dy});
}

Arguments arguments(DivisiveNormBackward& p) {
  return {{reads(p.x), reads(p.means).plain().if_given(), reads(p.dy).plain(), writes(p.dx),
           writes(p.dmeans).plain().if_given()},
          scalars_of(p.blend)};
}

void describe(ProblemLine& line, const DivisiveNormBackward& p) {
  describe_divisive(line, p).flag("backward", true).add(p.blend);
}

Operations local_norm_operations() {
  return define_operations<LrnForward, LrnBackward, DivisiveNormForward, DivisiveNormBackward>();
}

}  // namespace tierdnn
