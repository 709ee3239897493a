/// @file
/// Batch normalisation's entry points. The plain calls are the `Ex` calls with nothing fused.
#include "api/operations/batch_norm.hpp"

#include "api/entry/activation.hpp"

using namespace tierdnn;

namespace {

Fusion fusion_of(cudnnBatchNormOps_t ops, cudnnActivationDescriptor_t activationDesc, const Tensor& x) {
  require_enumerator(ops, CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION, "ops");
  return ops == CUDNN_BATCHNORM_OPS_BN ? Fusion{} : fusion_with(activation_of(activationDesc), x);
}

Fusion with_reserve(Fusion fusion, void* reserve, size_t reserveBytes) {
  if (reserve_bytes(fusion) == 0) return fusion;
  REQUIRE_NON_NULL(reserve);
  require_room("reserve", reserveBytes, reserve_bytes(fusion));
  fusion.before.data = reserve;
  return fusion;
}

void size_workspace(cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops,
                    cudnnTensorDescriptor_t xDesc, cudnnTensorDescriptor_t parameterDesc,
                    cudnnActivationDescriptor_t activationDesc, size_t* bytes) {
  REQUIRE_NON_NULL(handle, bytes);
  fusion_of(ops, activationDesc,
            batch_norm_of(mode, bind("x", xDesc, nullptr), bind("parameter", parameterDesc, nullptr), 0).x);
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
    BatchNormInference p{batch_norm_of(mode, bind("x", xDesc, x), bind("scale", parameterDesc, scale), epsilon),
                         bind("y", yDesc, y), bind("bias", parameterDesc, bias), bind("mean", parameterDesc, mean),
                         bind("variance", parameterDesc, variance)};
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, p);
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
    BatchNormTraining p{batch_norm_of(mode, bind("x", xDesc, x), bind("scale", parameterDesc, scale), epsilon),
                        bind("y", yDesc, y),
                        bind("bias", parameterDesc, bias),
                        factor,
                        bind("runningMean", parameterDesc, runningMean),
                        bind("runningVariance", parameterDesc, runningVariance),
                        bind("savedMean", parameterDesc, savedMean),
                        bind("savedInverseStd", parameterDesc, savedInverseStd)};
    p.blend = blend_of(alpha, beta, p.y.type);
    p.fusion = with_reserve(fusion_of(ops, activationDesc, p.x), reserve, reserveBytes);
    if (ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) p.z = bind("z", zDesc, z);
    dispatch(handle, p);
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
    BatchNormBackward p{batch_norm_of(mode, bind("x", xDesc, x), bind("scale", parameterDesc, scale), epsilon),
                        bind("dy", dyDesc, dy), bind("dx", dxDesc, dx), bind("dscale", parameterDesc, dscale),
                        bind("dbias", parameterDesc, dbias)};
    p.saved_mean = bind("savedMean", parameterDesc, savedMean);
    p.saved_inverse_std = bind("savedInverseStd", parameterDesc, savedInverseStd);
    p.blend = blend_of(alpha, beta, p.x.type);
    p.parameter_blend = blend_of(parameterAlpha, parameterBeta, p.x.type);
    p.fusion = with_reserve(fusion_of(ops, activationDesc, p.x), reserve, reserveBytes);
    if (p.fusion.activates()) p.y = bind("y", yDesc, y);
    if (ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION) p.dz = bind("dz", dzDesc, dz);
    dispatch(handle, p);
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
