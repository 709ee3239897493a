/// @file
/// The spatial transformer's validation, arguments and description.
#include "api/contract/problems/spatial_transformer.hpp"

#include "api/operations/common/operation.hpp"

namespace tierdnn {

void validate(const GridForward& p) { require_floats(p.theta); }
Arguments arguments(GridForward& p) { return {{reads(p.theta).plain(), writes(p.grid).plain()}}; }
void describe(ProblemLine& line, const GridForward& p) { line.start("grid").add("y", Shape{p.N, 1, p.P.h, p.P.w}); }

void validate(const GridBackward& p) { require_floats(p.dgrid); }
Arguments arguments(GridBackward& p) { return {{reads(p.dgrid).plain(), writes(p.dtheta).plain()}}; }
void describe(ProblemLine& line, const GridBackward& p) {
  line.start("grid").add("y", Shape{p.N, 1, p.P.h, p.P.w}).flag("backward", true);
}
Numerics numerics(const GridBackward& p) { return summing(p.dgrid, p.dtheta); }

void validate(const SamplerForward& p) {
  require_floats(p.x);
  require_same_images(p.x, p.y);
  require_apart(p.y, {p.x});
}

Arguments arguments(SamplerForward& p) {
  return {{reads(p.x), reads(p.grid).plain(), writes(p.y)}, scalars_of(p.blend)};
}

void describe(ProblemLine& line, const SamplerForward& p) {
  line.start("sampler").add("x", p.x.shape).add("to", p.sampler.P, 2).add(p.blend);
}

void validate(const SamplerBackward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.dx});
  require_same_images(p.x, p.dy);
  require_apart(p.dx, {p.x, p.dy});
  require_apart(p.dgrid, {p.grid});
}

Arguments arguments(SamplerBackward& p) {
  return {{reads(p.x), reads(p.grid).plain(), reads(p.dy), writes(p.dx), writes(p.dgrid).plain()},
          {&p.blend.alpha, &p.blend.beta, &p.grid_blend.alpha, &p.grid_blend.beta}};
}

void describe(ProblemLine& line, const SamplerBackward& p) {
  line.start("sampler").add("x", p.x.shape).add("to", p.sampler.P, 2).add(p.blend);
  line.flag("backward", true).add(p.grid_blend, "grid_");
}

/// dy is shared out among the cells of dx, and among the grid's points.
Numerics numerics(const SamplerBackward& p) {
  return summing(p.dy, p.dx.elements() < p.dgrid.elements() ? p.dx : p.dgrid);
}

Operations spatial_transformer_operations() {
  return define_operations<GridForward, GridBackward, SamplerForward, SamplerBackward>();
}

}  // namespace tierdnn
