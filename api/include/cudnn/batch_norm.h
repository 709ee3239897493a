/**
 * @file
 * Batch normalisation.
 */
#ifndef TIERDNN_CUDNN_BATCH_NORM_H
#define TIERDNN_CUDNN_BATCH_NORM_H

#include "activation.h"
#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The least epsilon. */
#define CUDNN_BN_MIN_EPSILON 0.0

/** Which elements share a mean, a variance, a scale and a bias. */
typedef enum {
  CUDNN_BATCHNORM_PER_ACTIVATION = 0,    /**< One cell of one channel, in all images. */
  CUDNN_BATCHNORM_SPATIAL = 1,           /**< One channel, in all images. */
  CUDNN_BATCHNORM_SPATIAL_PERSISTENT = 2 /**< The same as spatial. */
} cudnnBatchNormMode_t;

/** What the `Ex` calls do after normalising. */
typedef enum {
  CUDNN_BATCHNORM_OPS_BN = 0,               /**< Nothing. */
  CUDNN_BATCHNORM_OPS_BN_ACTIVATION = 1,    /**< An activation. */
  CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION = 2 /**< Adding z, then an activation. */
} cudnnBatchNormOps_t;

/** Describes the parameters and statistics that go with x. They are double for double, and otherwise float. */
cudnnStatus_t cudnnDeriveBNTensorDescriptor(cudnnTensorDescriptor_t parameterDesc, cudnnTensorDescriptor_t xDesc,
                                            cudnnBatchNormMode_t mode);

/** `y = scale * (x - mean) / sqrt(variance + epsilon) + bias`, with given statistics. y may be x. */
cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta, cudnnTensorDescriptor_t xDesc,
    const void* x, cudnnTensorDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t parameterDesc, const void* scale,
    const void* bias, const void* mean, const void* variance, double epsilon);

/**
 * The same with the batch's own mean and biased variance.
 * The running statistics move towards the mean and the unbiased variance by `factor`. The saved ones, for the backward
 * pass, are the mean and `1 / sqrt(variance + epsilon)`. Either pair may be null.
 */
cudnnStatus_t cudnnBatchNormalizationForwardTraining(cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha,
                                                     const void* beta, cudnnTensorDescriptor_t xDesc, const void* x,
                                                     cudnnTensorDescriptor_t yDesc, void* y,
                                                     cudnnTensorDescriptor_t parameterDesc, const void* scale,
                                                     const void* bias, double factor, void* runningMean,
                                                     void* runningVariance, double epsilon, void* savedMean,
                                                     void* savedInverseStd);

/** The gradients for x, the scale and the bias. If the saved pair is null, it is computed again. dx may be dy. */
cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta, const void* parameterAlpha,
    const void* parameterBeta, cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t dyDesc,
    const void* dy, cudnnTensorDescriptor_t dxDesc, void* dx, cudnnTensorDescriptor_t parameterDesc, const void* scale,
    void* dscale, void* dbias, double epsilon, const void* savedMean, const void* savedInverseStd);

/** Gives 0: partial sums go into memory of the handle's. */
cudnnStatus_t cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t zDesc, cudnnTensorDescriptor_t yDesc, cudnnTensorDescriptor_t parameterDesc,
    cudnnActivationDescriptor_t activationDesc, size_t* bytes);

/** Gives 0, for the same reason. */
cudnnStatus_t cudnnGetBatchNormalizationBackwardExWorkspaceSize(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, cudnnTensorDescriptor_t xDesc,
    cudnnTensorDescriptor_t yDesc, cudnnTensorDescriptor_t dyDesc, cudnnTensorDescriptor_t dzDesc,
    cudnnTensorDescriptor_t dxDesc, cudnnTensorDescriptor_t parameterDesc, cudnnActivationDescriptor_t activationDesc,
    size_t* bytes);

/** Gives the reserve's size, the same on every tier. Only clipped ReLU, ELU, swish and GELU need one. */
cudnnStatus_t cudnnGetBatchNormalizationTrainingExReserveSpaceSize(cudnnHandle_t handle, cudnnBatchNormMode_t mode,
                                                                   cudnnBatchNormOps_t ops,
                                                                   cudnnActivationDescriptor_t activationDesc,
                                                                   cudnnTensorDescriptor_t xDesc, size_t* bytes);

/** Training, with what `ops` adds: `y = activation(normalised x + z)`. Arguments that `ops` does not use may be null.
 */
cudnnStatus_t cudnnBatchNormalizationForwardTrainingEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t zDesc, const void* z,
    cudnnTensorDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t parameterDesc, const void* scale, const void* bias,
    double factor, void* runningMean, void* runningVariance, double epsilon, void* savedMean, void* savedInverseStd,
    cudnnActivationDescriptor_t activationDesc, void* workspace, size_t workspaceBytes, void* reserve,
    size_t reserveBytes);

/** Its gradients. y is the forward pass's result with alpha 1 and beta 0. alpha and beta apply to dx and dz. */
cudnnStatus_t cudnnBatchNormalizationBackwardEx(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, cudnnBatchNormOps_t ops, const void* alpha, const void* beta,
    const void* parameterAlpha, const void* parameterBeta, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t dyDesc, const void* dy,
    cudnnTensorDescriptor_t dzDesc, void* dz, cudnnTensorDescriptor_t dxDesc, void* dx,
    cudnnTensorDescriptor_t parameterDesc, const void* scale, const void* bias, void* dscale, void* dbias,
    double epsilon, const void* savedMean, const void* savedInverseStd, cudnnActivationDescriptor_t activationDesc,
    void* workspace, size_t workspaceBytes, void* reserve, size_t reserveBytes);

#ifdef __cplusplus
}
#endif

#endif
