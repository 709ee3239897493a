#include "api/operations/activation.hpp"

namespace tierdnn {

const char* activation_name(cudnnActivationMode_t mode) {
  return std::array{"sigmoid", "relu", "tanh", "clipped", "elu", "identity", "swish", "gelu", "gelu_tanh"}[mode];
}

void describe_activation(ProblemLine& line, const Activation& f, const char* key) {
  line.add(key, activation_name(f.mode)).flag("propagate", f.propagate_nan);
  if (f.coef != 0) line.add("coef", f.coef);
}

// [forward]
void validate(const ActivationForward& p) {
  require_alike(p.x, {p.y});
  const bool suits_integers = p.f.mode == CUDNN_ACTIVATION_RELU || p.f.mode == CUDNN_ACTIVATION_CLIPPED_RELU ||
                              p.f.mode == CUDNN_ACTIVATION_IDENTITY;
  require_support(!is_integer(p.x.type) || suits_integers, "integers take only ReLU, clipped ReLU and identity");
}

Arguments arguments(ActivationForward& p) { return {{reads(p.x), writes(p.y)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const ActivationForward& p) {
  describe_activation(line.start("activation").add("x", p.x.shape), p.f);
  line.add(p.blend);
}
// [forward]

void validate(const ActivationBackward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.y, p.dy, p.dx});
}

Arguments arguments(ActivationBackward& p) {
  return {{reads(p.x), reads(p.y), reads(p.dy), writes(p.dx)}, scalars_of(p.blend)};
}

void describe(ProblemLine& line, const ActivationBackward& p) {
  describe_activation(line.start("activation").add("x", p.x.shape), p.f);
  line.flag("backward", true).add(p.blend);
}

Operations activation_operations() { return define_operations<ActivationForward, ActivationBackward>(); }

}  // namespace tierdnn
