/// @file
/// Batch normalisation's entry points. The plain calls are the `Ex` calls with nothing fused.
#include "api/contract/problems/batch_norm.hpp"

#include "api/entry/activation.hpp"

using namespace tierdnn;

namespace {

Shape parameter_shape(const Tensor& x, cudnnBatchNormMode_t mode) {
  require_enumerator(mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, "mode");
  require(x.shape.rank >= 2, "xDesc is {}, but needs at least a batch and channels", x.shape);
  Shape shape = x.shape;
  for (int axis = 0; axis < shape.rank; ++axis) {
    if (axis == 0 || (axis > 1 && mode != CUDNN_BATCHNORM_PER_ACTIVATION)) shape.dims[axis] = 1;
  }
  return shape;
}

BatchNormProblem problem_of(cudnnBatchNormMode_t mode, const Tensor& x, const Tensor& scale, double epsilon) {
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

void require_both_or_neither(const Tensor& first, const Tensor& second) {
  require((first.data == nullptr) == (second.data == nullptr), "{} and {} must both be given, or both be null",
          first.name, second.name);
}

/// The reserve follows x's layout, which both passes see.
Fusion fusion_of(cudnnBatchNormOps_t ops, cudnnActivationDescriptor_t activationDesc, const Tensor& x) {
  require_enumerator(ops, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION, "ops");
  if (ops == CUDNN_BATCHNORM_OPS_BN) return {};
  const auto format = is_packed(x, CUDNN_TENSOR_NHWC) ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW;
  return {activation_of(activationDesc), {x.type, x.shape, packed_strides(x.shape, format), nullptr, "reserve"}};
}

std::size_t reserve_bytes(const Fusion& fusion) {
  const cudnnActivationMode_t mode = fusion.f.mode;
  const bool needs_input =
      mode == CUDNN_ACTIVATION_CLIPPED_RELU || mode == CUDNN_ACTIVATION_ELU || mode == CUDNN_ACTIVATION_SWISH;
  return needs_input ? fusion.before.span_bytes() : 0;
}

Fusion with_reserve(Fusion fusion, void* reserve, size_t reserveBytes) {
  if (reserve_bytes(fusion) == 0) return fusion;
  REQUIRE_NON_NULL(reserve);
  require_room("reserve", reserveBytes, reserve_bytes(fusion));
  fusion.before.data = reserve;
  return fusion;
}

ProblemLine& describe_step(ProblemLine& line, const BatchNormProblem& p, const char* step) {
  line.start("batch_norm").add("x", p.x.shape).add("step", step).add("mode", p.planes.C == p.x.shape[1] ? 1 : 0);
  return line.add("epsilon", p.epsilon).add(p.blend);
}

void describe_options(ProblemLine& line, const Tensor& saved_mean, const Fusion& fusion, const Tensor& z) {
  if (saved_mean.data == nullptr) line.add("saved", 0.0);
  if (fusion.activates()) describe_activation(line, fusion.f, "then");
  line.flag("add", z.data != nullptr);
}

void describe(ProblemLine& line, const BatchNormInference& p) { describe_step(line, p, "infer"); }

void describe(ProblemLine& line, const BatchNormTraining& p) {
  describe_step(line, p, "train").add("factor", p.factor);
  if (p.running_mean.data == nullptr) line.add("running", 0.0);
  describe_options(line, p.saved_mean, p.fusion, p.z);
}

void describe(ProblemLine& line, const BatchNormBackward& p) {
  describe_step(line, p, "backward").add(p.parameter_blend, "parameter_");
  describe_options(line, p.saved_mean, p.fusion, p.dz);
}

void size_workspace(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                    cudnnTensorDescriptor_t xDesc, cudnnTensorDescriptor_t parameterDesc,
                    cudnnActivationDescriptor_t activationDesc, size_t* bytes) {
  REQUIRE_NON_NULL(handle, bytes);
  fusion_of(ops, activationDesc,
            problem_of(mode, bind("x", xDesc, nullptr), bind("parameter", parameterDesc, nullptr), 0).x);
  *bytes = 0;
}

}  // namespace

cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t parameterDesc, cudnnTensorDescriptor_t xDesc,
                                            cudnnBatchNormMode_t mode) {
  return entry([&] {
    REQUIRE_NON_NULL(parameterDesc);
    const Tensor x = bind("x", xDesc, nullptr);
    parameterDesc->settings = packed("", wide_type(x.type), parameter_shape(x, mode), nullptr);
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta, cudnnTensorDescriptor_t xDesc,
    const void* x, cudnnTensorDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t parameterDesc, const void* scale,
    const void* bias, const void* mean, const void* variance, double epsilon) {
  return entry([&] {
    BatchNormInference p{problem_of(mode, bind("x", xDesc, x), bind("scale", parameterDesc, scale), epsilon),
                         bind("y", yDesc, y), bind("bias", parameterDesc, bias), bind("mean", parameterDesc, mean),
                         bind("variance", parameterDesc, variance)};
    require_alike(p.x, {p.y});
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, {p,
                      {reads(p.x), writes(p.y), reads(p.scale).plain(), reads(p.bias).plain(), reads(p.mean).plain(),
                       reads(p.variance).plain()},
                      describe});
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t zDesc, const void* z,
    cudnnTensorDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t parameterDesc, const void* scale, const void* bias,
    double factor, void* runningMean, void* runningVariance, double epsilon, void* savedMean, void* savedInverseStd,
    cudnnActivationDescriptor_t activationDesc, void* /*workspace*/, size_t /*workspaceBytes*/, void* reserve,
    size_t reserveBytes) {
  return entry([&] {
    BatchNormTraining p{problem_of(mode, bind("x", xDesc, x), bind("scale", parameterDesc, scale), epsilon),
                        bind("y", yDesc, y),
                        bind("bias", parameterDesc, bias),
                        factor,
                        bind("runningMean", parameterDesc, runningMean),
                        bind("runningVariance", parameterDesc, runningVariance),
                        bind("savedMean", parameterDesc, savedMean),
                        bind("savedInverseStd", parameterDesc, savedInverseStd)};
    require_alike(p.x, {p.y});
    require_both_or_neither(p.running_mean, p.running_variance);
    require_both_or_neither(p.saved_mean, p.saved_inverse_std);
    p.blend = blend_of(alpha, beta, p.y.type);
    p.fusion = with_reserve(fusion_of(ops, activationDesc, p.x), reserve, reserveBytes);

    std::vector operands{reads(p.x), writes(p.y), reads(p.scale).plain(), reads(p.bias).plain()};
    for (Tensor* optional :
         {&p.running_mean, &p.running_variance, &p.saved_mean, &p.saved_inverse_std, &p.fusion.before}) {
      operands.push_back(writes(*optional).plain().if_given());
    }
    if (ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) {
      p.z = bind("z", zDesc, z);
      require_alike(p.x, {p.z});
      operands.push_back(reads(p.z));
    }
    dispatch(handle, {p, operands, describe});
  });
}

cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, const void* alpha, const void* beta,
    const void* parameterAlpha, const void* parameterBeta, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t dyDesc, const void* dy,
    cudnnTensorDescriptor_t dzDesc, void* dz, cudnnTensorDescriptor_t dxDesc, void* dx,
    cudnnTensorDescriptor_t parameterDesc, const void* scale, const void* /*bias*/, void* dscale, void* dbias,
    double epsilon, const void* savedMean, const void* savedInverseStd, cudnnActivationDescriptor_t activationDesc,
    void* /*workspace*/, size_t /*workspaceBytes*/, void* reserve, size_t reserveBytes) {
  return entry([&] {
    BatchNormBackward p{problem_of(mode, bind("x", xDesc, x), bind("scale", parameterDesc, scale), epsilon),
                        bind("dy", dyDesc, dy), bind("dx", dxDesc, dx), bind("dscale", parameterDesc, dscale),
                        bind("dbias", parameterDesc, dbias)};
    require_alike(p.x, {p.dy, p.dx});
    p.saved_mean = bind("savedMean", parameterDesc, savedMean);
    p.saved_inverse_std = bind("savedInverseStd", parameterDesc, savedInverseStd);
    require_both_or_neither(p.saved_mean, p.saved_inverse_std);
    p.blend = blend_of(alpha, beta, p.x.type);
    p.parameter_blend = blend_of(parameterAlpha, parameterBeta, p.x.type);
    p.fusion = with_reserve(fusion_of(ops, activationDesc, p.x), reserve, reserveBytes);

    std::vector operands{reads(p.x),
                         reads(p.dy),
                         writes(p.dx),
                         reads(p.scale).plain(),
                         writes(p.dscale).plain(),
                         writes(p.dbias).plain()};
    for (Tensor* optional : {&p.saved_mean, &p.saved_inverse_std, &p.fusion.before}) {
      operands.push_back(reads(*optional).plain().if_given());
    }
    if (p.fusion.activates()) {
      p.y = bind("y", yDesc, y);
      require_alike(p.x, {p.y});
      operands.push_back(reads(p.y));
    }
    if (ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) {
      p.dz = bind("dz", dzDesc, dz);
      require_alike(p.x, {p.dz});
      operands.push_back(writes(p.dz));
    }
    dispatch(handle, {p, operands, describe});
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha,
                                                     const void* beta, cudnnTensorDescriptor_t xDesc, const void* x,
                                                     cudnnTensorDescriptor_t yDesc, void* y,
                                                     cudnnTensorDescriptor_t parameterDesc, const void* scale,
                                                     const void* bias, double factor, void* runningMean,
                                                     void* runningVariance, double epsilon, void* savedMean,
                                                     void* savedInverseStd) {
  return cudnnBatchNormalizationForwardTrainingEx(
      handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, xDesc, x, nullptr, nullptr, yDesc, y, parameterDesc, scale,
      bias, factor, runningMean, runningVariance, epsilon, savedMean, savedInverseStd, nullptr, nullptr, 0, nullptr, 0);
}

cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta, const void* parameterAlpha,
    const void* parameterBeta, cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t dyDesc,
    const void* dy, cudnnTensorDescriptor_t dxDesc, void* dx, cudnnTensorDescriptor_t parameterDesc, const void* scale,
    void* dscale, void* dbias, double epsilon, const void* savedMean, const void* savedInverseStd) {
  return cudnnBatchNormalizationBackwardEx(handle, mode, CUDNN_BATCHNORM_OPS_BN, alpha, beta, parameterAlpha,
                                           parameterBeta, xDesc, x, nullptr, nullptr, dyDesc, dy, nullptr, nullptr,
                                           dxDesc, dx, parameterDesc, scale, nullptr, dscale, dbias, epsilon, savedMean,
                                           savedInverseStd, nullptr, nullptr, 0, nullptr, 0);
}

cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t /*zDesc*/, cudnnTensorDescriptor_t /*yDesc*/, cudnnTensorDescriptor_t parameterDesc,
    cudnnActivationDescriptor_t activationDesc, size_t* bytes) {
  return entry([&] { size_workspace(handle, mode, ops, xDesc, parameterDesc, activationDesc, bytes); });
}

cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t /*yDesc*/, cudnnTensorDescriptor_t /*dyDesc*/, cudnnTensorDescriptor_t /*dzDesc*/,
    cudnnTensorDescriptor_t /*dxDesc*/, cudnnTensorDescriptor_t parameterDesc,
    cudnnActivationDescriptor_t activationDesc, size_t* bytes) {
  return entry([&] { size_workspace(handle, mode, ops, xDesc, parameterDesc, activationDesc, bytes); });
}

cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                                   cudnnBatchNormOps_t ops,
                                                                   cudnnActivationDescriptor_t activationDesc,
                                                                   cudnnTensorDescriptor_t xDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    require_enumerator(mode, CUDNN_BATCHNORM_SPATIAL_PERSISTENT, "mode");
    *bytes = reserve_bytes(fusion_of(ops, activationDesc, bind("x", xDesc, nullptr)));
  });
}
