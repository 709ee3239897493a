#include "api/operations/softmax.hpp"

namespace tierdnn {
namespace {

ProblemLine& describe_softmax(ProblemLine& line, cudnnSoftmaxAlgorithm_t algorithm, Planes planes, const Shape& y) {
  line.start("softmax").add("x", y).add("algo", std::array{"fast", "accurate", "log"}[algorithm]);
  return line.add("over", planes.C == y[1] ? "channel" : "instance");
}

}  // namespace

Planes softmax_rows(cudnnSoftmaxMode_t mode, const Shape& shape) {
  require_enumerator(mode, CUDNN_SOFTMAX_MODE_CHANNEL, "mode");
  return mode == CUDNN_SOFTMAX_MODE_CHANNEL ? planes_of(shape) : Planes{shape[0], shape.elements(1), 1};
}

void validate(const SoftmaxForward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.y});
  require_enumerator(p.algorithm, CUDNN_SOFTMAX_LOG, "algo");
}

Arguments arguments(SoftmaxForward& p) { return {{reads(p.x), writes(p.y)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const SoftmaxForward& p) {
  describe_softmax(line, p.algorithm, p.planes, p.y.shape).add(p.blend);
}

Numerics numerics(const SoftmaxForward& p) { return {static_cast<double>(p.planes.C)}; }

void validate(const SoftmaxBackward& p) {
  require_floats(p.y);
  require_alike(p.y, {p.dy, p.dx});
  require_enumerator(p.algorithm, CUDNN_SOFTMAX_LOG, "algo");
}

Arguments arguments(SoftmaxBackward& p) { return {{reads(p.y), reads(p.dy), writes(p.dx)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const SoftmaxBackward& p) {
  describe_softmax(line, p.algorithm, p.planes, p.y.shape).flag("backward", true).add(p.blend);
}

Numerics numerics(const SoftmaxBackward& p) { return {static_cast<double>(p.planes.C)}; }

Operations softmax_operations() { return define_operations<SoftmaxForward, SoftmaxBackward>(); }

}  // namespace tierdnn
