/**
 * @file
 * Softmax: scores to probabilities.
 */
#ifndef TIERDNN_CUDNN_SOFTMAX_H
#define TIERDNN_CUDNN_SOFTMAX_H

#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What is computed. */
typedef enum {
  CUDNN_SOFTMAX_FAST = 0,     /**< The formula as written, which overflows for large scores. */
  CUDNN_SOFTMAX_ACCURATE = 1, /**< The same after subtracting the largest score. */
  CUDNN_SOFTMAX_LOG = 2       /**< The logarithm of the accurate result. */
} cudnnSoftmaxAlgorithm_t;

/** Which elements sum to 1. */
typedef enum {
  CUDNN_SOFTMAX_MODE_INSTANCE = 0, /**< All of an image. */
  CUDNN_SOFTMAX_MODE_CHANNEL = 1   /**< The channels of one cell. */
} cudnnSoftmaxMode_t;

/** `y = exp(x) / sum(exp(x))`. y may be x. */
cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y);

/** The gradient for x, from the forward pass's result y. dx may be dy. */
cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                   const void* alpha, cudnnTensorDescriptor_t yDesc, const void* y,
                                   cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx);

#ifdef __cplusplus
}
#endif

#endif
