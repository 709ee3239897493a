/**
 * @file
 * Layer normalisation and RMS normalisation.
 */
#ifndef TIERDNN_TIERDNN_LAYER_NORM_H
#define TIERDNN_TIERDNN_LAYER_NORM_H

#include "../cudnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What a row is measured from. */
typedef enum {
  TIERDNN_NORM_LAYER = 0, /**< Its mean. */
  TIERDNN_NORM_RMS = 1    /**< Zero. The argument `mean` must then be null. */
} tierdnnLayerNormMode_t;

/**
 * `y = (x - mean) / sqrt(variance + epsilon) * weight + bias`, in each row of x. The last `axes` axes make up a row.
 * All tensors have any strides, and y may be x.
 *
 * The weight and the bias have a row's shape, before which may stand axes of size 1. Each has x's type, or is float
 * beside half or bfloat16. Either may be null, and its descriptor is then ignored.
 *
 * `mean` and `inverseStd` get what the backward pass needs, and may be null. Each has one element for each row, packed:
 * a double for double data, and otherwise a float.
 */
cudnnStatus_t tierdnnLayerNormForward(cudnnHandle_t handle, tierdnnLayerNormMode_t mode, int axes, double epsilon,
                                      cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t weightDesc,
                                      const void* weight, cudnnTensorDescriptor_t biasDesc, const void* bias,
                                      cudnnTensorDescriptor_t yDesc, void* y, void* mean, void* inverseStd);

/**
 * The gradients of tierdnnLayerNormForward(), from the statistics that it saved. They have the same bits in every run.
 * dx may be dy. `weight`, `dweight` and `dbias` are described as the parameters are there, and each may be null.
 */
cudnnStatus_t tierdnnLayerNormBackward(cudnnHandle_t handle, tierdnnLayerNormMode_t mode, int axes,
                                       cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t weightDesc,
                                       const void* weight, const void* mean, const void* inverseStd,
                                       cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t dxDesc,
                                       void* dx, cudnnTensorDescriptor_t dweightDesc, void* dweight,
                                       cudnnTensorDescriptor_t dbiasDesc, void* dbias);

#ifdef __cplusplus
}
#endif

#endif
