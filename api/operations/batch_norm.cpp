#include "api/operations/batch_norm.hpp"

#include "api/operations/activation.hpp"

namespace tierdnn {
namespace {

void require_both_or_neither(const Tensor& first, const Tensor& second) {
  require((first.data == nullptr) == (second.data == nullptr), "{} and {} must both be given, or both be null",
          first.name, second.name);
}

/// A tensor that the problem does not use has no shape.
bool is_used(const Tensor& tensor) { return tensor.shape.rank > 0; }

ProblemLine& describe_step(ProblemLine& line, const BatchNormProblem& p, const char* step) {
  line.start("batch_norm").add("x", p.x.shape).add("step", step).add("mode", p.planes.C == p.x.shape[1] ? 1 : 0);
  return line.add("epsilon", p.epsilon).add(p.blend);
}

void describe_options(ProblemLine& line, const Tensor& saved_mean, const Fusion& fusion, const Tensor& z) {
  if (saved_mean.data == nullptr) line.add("saved", 0.0);
  if (fusion.activates()) describe_activation(line, fusion.f, "then");
  line.flag("add", z.data != nullptr);
}

}  // namespace

Shape parameter_shape(const Tensor& x, cudnnBatchNormMode_t mode) {
  require_enumerator(mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, "mode");
  require(x.shape.rank >= 2, "xDesc is {}, but needs at least a batch and channels", x.shape);
  Shape shape = x.shape;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (axis == 0 || (axis > 1 && mode != CUDNN_BATCHNORM_PER_ACTIVATION)) shape.dims[axis] = 1;
  }
  return shape;
}

BatchNormProblem batch_norm_of(cudnnBatchNormMode_t mode, const Tensor& x, const Tensor& scale, double epsilon) {
  const Shape expected = parameter_shape(x, mode);
  for (int axis = 0; axis < max_rank; ++axis) {
    require(scale.shape[axis] == expected[axis],
            "the parameters' descriptor is {}, but in this mode xDesc, {}, needs {}", scale.shape, x.shape, expected);
  }
  require(scale.type == wide_type(x.type), "the parameters' descriptor is {}, but {} data needs {}",
          type_name(scale.type), type_name(x.type), type_name(wide_type(x.type)));
  require(epsilon >= CUDNN_BN_MIN_EPSILON, "epsilon is {}, but must be 0 or more", epsilon);
  const std::int64_t channels = expected.elements();
  return {{x.shape[0], channels, x.shape.elements(1) / channels}, epsilon, x, scale};
}

Fusion fusion_with(const Activation& f, const Tensor& x) {
  const auto format = is_packed(x, CUDNN_TENSOR_NHWC) ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  return {f, {x.type, x.shape, packed_strides(x.shape, format), nullptr, "reserve"}};
}

std::size_t reserve_bytes(const Fusion& fusion) {
  const cudnnActivationMode_t mode = fusion.f.mode;
  const bool needs_input = mode == CUDNN_ACTIVATION_CLIPPED_RELU || mode == CUDNN_ACTIVATION_ELU ||
                           mode == CUDNN_ACTIVATION_SWISH || mode == TIERDNN_ACTIVATION_GELU ||
                           mode == TIERDNN_ACTIVATION_GELU_TANH;
  return needs_input ? fusion.before.span_bytes() : 0;
}

Numerics numerics(const BatchNormProblem& p) { return {static_cast<double>(p.planes.N * p.planes.S)}; }

void validate(const BatchNormInference& p) {
  require_floats(p.x);
  require_alike(p.x, {p.y});
}

Arguments arguments(BatchNormInference& p) {
  return {{reads(p.x), writes(p.y), reads(p.scale).plain(), reads(p.bias).plain(), reads(p.mean).plain(),
           reads(p.variance).plain()},
          scalars_of(p.blend)};
}

void describe(ProblemLine& line, const BatchNormInference& p) { describe_step(line, p, "infer"); }

void validate(const BatchNormTraining& p) {
  require_floats(p.x);
  require_alike(p.x, {p.y});
  require_both_or_neither(p.running_mean, p.running_variance);
  require_both_or_neither(p.saved_mean, p.saved_inverse_std);
  if (is_used(p.z)) require_alike(p.x, {p.z});
}

Arguments arguments(BatchNormTraining& p) {
  const auto if_wanted = [](Tensor& tensor) { return writes(tensor).plain().if_given(); };
  std::vector operands{reads(p.x),
                       writes(p.y),
                       reads(p.scale).plain(),
                       reads(p.bias).plain(),
                       if_wanted(p.running_mean),
                       if_wanted(p.running_variance),
                       if_wanted(p.saved_mean),
                       if_wanted(p.saved_inverse_std),
                       if_wanted(p.fusion.before)};
  if (is_used(p.z)) operands.push_back(reads(p.z));
  return {std::move(operands), {&p.blend.alpha, &p.blend.beta, &p.factor}};
}

void describe(ProblemLine& line, const BatchNormTraining& p) {
  describe_step(line, p, "train").add("factor", p.factor);
  if (p.running_mean.data == nullptr) line.add("running", 0.0);
  describe_options(line, p.saved_mean, p.fusion, p.z);
}

void validate(const BatchNormBackward& p) {
  require_floats(p.x);
  require_alike(p.x, {p.dy, p.dx});
  require_both_or_neither(p.saved_mean, p.saved_inverse_std);
  if (p.fusion.activates()) require_alike(p.x, {p.y});
  if (is_used(p.dz)) require_alike(p.x, {p.dz});
}

Arguments arguments(BatchNormBackward& p) {
  const auto if_saved = [](Tensor& tensor) { return reads(tensor).plain().if_given(); };
  std::vector operands{reads(p.x),
                       reads(p.dy),
                       writes(p.dx),
                       reads(p.scale).plain(),
                       writes(p.dscale).plain(),
                       writes(p.dbias).plain(),
                       if_saved(p.saved_mean),
                       if_saved(p.saved_inverse_std),
                       if_saved(p.fusion.before)};
  if (p.fusion.activates()) operands.push_back(reads(p.y));
  if (is_used(p.dz)) operands.push_back(writes(p.dz));
  return {std::move(operands), {&p.blend.alpha, &p.blend.beta, &p.parameter_blend.alpha, &p.parameter_blend.beta}};
}

void describe(ProblemLine& line, const BatchNormBackward& p) {
  describe_step(line, p, "backward").add(p.parameter_blend, "parameter_");
  describe_options(line, p.saved_mean, p.fusion, p.dz);
}

Operations batch_norm_operations() {
  return define_operations<BatchNormInference, BatchNormTraining, BatchNormBackward>();
}

}  // namespace tierdnn
