/// @file
/// cuDNN 8's names for batch normalisation, which differ only in the order of their arguments.
#include "api/entry/tensor.hpp"

using namespace tierdnn;

namespace {

/// Checks the arguments that batch normalisation's own calls lack.
cudnnStatus_t check_extras(cudnnNormMode_t mode, cudnnNormAlgo_t algo, int groups,
                           cudnnTensorDescriptor_t parameterDesc = nullptr,
                           cudnnTensorDescriptor_t statisticsDesc = nullptr,
                           const char* function = __builtin_FUNCTION()) {
  const auto body = [&] {
    require_enumerator(mode, CUDNN_NORM_PER_CHANNEL, "mode");
    require_enumerator(algo, CUDNN_NORM_ALGO_PERSIST, "algo");
    require_support(groups == 1, "groups is {}, but only 1 is supported", groups);
    if (statisticsDesc == nullptr) return;
    const Tensor parameters = bind("parameter", parameterDesc, nullptr);
    const Tensor statistics = bind("statistics", statisticsDesc, nullptr);
    require_alike(parameters, {statistics});
    require_support(is_packed(parameters, CUDNN_TENSOR_NCHW) ? is_packed(statistics, CUDNN_TENSOR_NCHW)
                                                             : parameters.strides == statistics.strides,
                    "statisticsDesc must have the layout of parameterDesc");
  };
  return entry(body, function);
}

}  // namespace

cudnnStatus_t cudnnDeriveNormTensorDescriptor(cudnnTensorDescriptor_t parameterDesc,
                                              cudnnTensorDescriptor_t statisticsDesc, cudnnTensorDescriptor_t xDesc,
                                              cudnnNormMode_t mode, int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, CUDNN_NORM_ALGO_STANDARD, groups)) return failure;
  if (const cudnnStatus_t failure = entry([&] { REQUIRE_NON_NULL(parameterDesc, statisticsDesc); })) return failure;
  const cudnnStatus_t status = cudnnDeriveBNTensorDescriptor(parameterDesc, xDesc, cudnnBatchNormMode_t(mode));
  if (status == CUDNN_STATUS_SUCCESS) *statisticsDesc = *parameterDesc;
  return status;
}

cudnnStatus_t cudnnNormalizationForwardInference(
    cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops, cudnnNormAlgo_t algo, const void* alpha,
    const void* beta, cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t parameterDesc,
    const void* scale, const void* bias, cudnnTensorDescriptor_t statisticsDesc, const void* mean, const void* variance,
    cudnnTensorDescriptor_t /*zDesc*/, const void* /*z*/, cudnnActivationDescriptor_t /*activationDesc*/,
    cudnnTensorDescriptor_t yDesc, void* y, double epsilon, int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, algo, groups, parameterDesc, statisticsDesc)) return failure;
  if (ops != CUDNN_NORM_OPS_NORM)
    return entry([] { refuse(CUDNN_STATUS_NOT_SUPPORTED, "only training fuses an activation"); });
  return cudnnBatchNormalizationForwardInference(handle, cudnnBatchNormMode_t(mode), alpha, beta, xDesc, x, yDesc, y,
                                                 parameterDesc, scale, bias, mean, variance, epsilon);
}

cudnnStatus_t cudnnGetNormalizationForwardTrainingWorkspaceSize(
    cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops, cudnnNormAlgo_t algo, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t zDesc, cudnnTensorDescriptor_t yDesc, cudnnTensorDescriptor_t parameterDesc,
    cudnnActivationDescriptor_t activationDesc, cudnnTensorDescriptor_t statisticsDesc, size_t* bytes, int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, algo, groups, parameterDesc, statisticsDesc)) return failure;
  return cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(handle, cudnnBatchNormMode_t(mode),
                                                                  cudnnBatchNormOps_t(ops), xDesc, zDesc, yDesc,
                                                                  parameterDesc, activationDesc, bytes);
}

cudnnStatus_t cudnnGetNormalizationBackwardWorkspaceSize(
    cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops, cudnnNormAlgo_t algo, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t yDesc, cudnnTensorDescriptor_t dyDesc, cudnnTensorDescriptor_t dzDesc,
    cudnnTensorDescriptor_t dxDesc, cudnnTensorDescriptor_t parameterDesc, cudnnActivationDescriptor_t activationDesc,
    cudnnTensorDescriptor_t statisticsDesc, size_t* bytes, int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, algo, groups, parameterDesc, statisticsDesc)) return failure;
  return cudnnGetBatchNormalizationBackwardExWorkspaceSize(handle, cudnnBatchNormMode_t(mode), cudnnBatchNormOps_t(ops),
                                                           xDesc, yDesc, dyDesc, dzDesc, dxDesc, parameterDesc,
                                                           activationDesc, bytes);
}

cudnnStatus_t cudnnGetNormalizationTrainingReserveSpaceSize(cudnnHandle_t handle, cudnnNormMode_t mode,
                                                            cudnnNormOps_t ops, cudnnNormAlgo_t algo,
                                                            cudnnActivationDescriptor_t activationDesc,
                                                            cudnnTensorDescriptor_t xDesc, size_t* bytes, int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, algo, groups)) return failure;
  return cudnnGetBatchNormalizationTrainingExReserveSpaceSize(handle, cudnnBatchNormMode_t(mode),
                                                              cudnnBatchNormOps_t(ops), activationDesc, xDesc, bytes);
}

cudnnStatus_t cudnnNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops, cudnnNormAlgo_t algo, const void* alpha,
    const void* beta, cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t parameterDesc,
    const void* scale, const void* bias, double factor, cudnnTensorDescriptor_t statisticsDesc, void* runningMean,
    void* runningVariance, double epsilon, void* savedMean, void* savedInverseStd,
    cudnnActivationDescriptor_t activationDesc, cudnnTensorDescriptor_t zDesc, const void* z,
    cudnnTensorDescriptor_t yDesc, void* y, void* workspace, size_t workspaceBytes, void* reserve, size_t reserveBytes,
    int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, algo, groups, parameterDesc, statisticsDesc)) return failure;
  return cudnnBatchNormalizationForwardTrainingEx(
      handle, cudnnBatchNormMode_t(mode), cudnnBatchNormOps_t(ops), alpha, beta, xDesc, x, zDesc, z, yDesc, y,
      parameterDesc, scale, bias, factor, runningMean, runningVariance, epsilon, savedMean, savedInverseStd,
      activationDesc, workspace, workspaceBytes, reserve, reserveBytes);
}

cudnnStatus_t cudnnNormalizationBackward(
    cudnnHandle_t handle, cudnnNormMode_t mode, cudnnNormOps_t ops, cudnnNormAlgo_t algo, const void* alpha,
    const void* beta, const void* parameterAlpha, const void* parameterBeta, cudnnTensorDescriptor_t xDesc,
    const void* x, cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t dyDesc, const void* dy,
    cudnnTensorDescriptor_t dzDesc, void* dz, cudnnTensorDescriptor_t dxDesc, void* dx,
    cudnnTensorDescriptor_t parameterDesc, const void* scale, const void* bias, void* dscale, void* dbias,
    double epsilon, cudnnTensorDescriptor_t statisticsDesc, const void* savedMean, const void* savedInverseStd,
    cudnnActivationDescriptor_t activationDesc, void* workspace, size_t workspaceBytes, void* reserve,
    size_t reserveBytes, int groups) {
  if (const cudnnStatus_t failure = check_extras(mode, algo, groups, parameterDesc, statisticsDesc)) return failure;
  return cudnnBatchNormalizationBackwardEx(
      handle, cudnnBatchNormMode_t(mode), cudnnBatchNormOps_t(ops), alpha, beta, parameterAlpha, parameterBeta, xDesc,
      x, yDesc, y, dyDesc, dy, dzDesc, dz, dxDesc, dx, parameterDesc, scale, bias, dscale, dbias, epsilon, savedMean,
      savedInverseStd, activationDesc, workspace, workspaceBytes, reserve, reserveBytes);
}
