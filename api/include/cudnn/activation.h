/**
 * @file
 * Activation: one function applied to every element.
 */
#ifndef TIERDNN_CUDNN_ACTIVATION_H
#define TIERDNN_CUDNN_ACTIVATION_H

#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The function. cuDNN has the two GELUs only in its graph API. */
typedef enum {
  CUDNN_ACTIVATION_SIGMOID = 0,      /**< `1 / (1 + exp(-x))` */
  CUDNN_ACTIVATION_RELU = 1,         /**< `max(x, 0)` */
  CUDNN_ACTIVATION_TANH = 2,         /**< `tanh(x)` */
  CUDNN_ACTIVATION_CLIPPED_RELU = 3, /**< `min(max(x, 0), coef)` */
  CUDNN_ACTIVATION_ELU = 4,          /**< `x`, or `coef * (exp(x) - 1)` below 0 */
  CUDNN_ACTIVATION_IDENTITY = 5,     /**< `x` */
  CUDNN_ACTIVATION_SWISH = 6,        /**< `x * sigmoid(swishBeta * x)` */
  TIERDNN_ACTIVATION_GELU = 7,       /**< `x * (1 + erf(x / sqrt(2))) / 2` */
  TIERDNN_ACTIVATION_GELU_TANH = 8   /**< `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2`, as in GPT-2 */
} cudnnActivationMode_t;

/** A function and its parameters. */
typedef struct cudnnActivationStruct* cudnnActivationDescriptor_t;

/** Makes a descriptor, which must be set before use. */
cudnnStatus_t cudnnCreateActivationDescriptor(cudnnActivationDescriptor_t* activationDesc);

/** Frees a descriptor. Null is allowed. */
cudnnStatus_t cudnnDestroyActivationDescriptor(cudnnActivationDescriptor_t activationDesc);

/** Chooses the function. `nanOption` matters to the two ReLUs, and `coef` to clipped ReLU and ELU. */
cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t activationDesc, cudnnActivationMode_t mode,
                                           cudnnNanPropagation_t nanOption, double coef);

/** Reads back cudnnSetActivationDescriptor(). */
cudnnStatus_t cudnnGetActivationDescriptor(cudnnActivationDescriptor_t activationDesc, cudnnActivationMode_t* mode,
                                           cudnnNanPropagation_t* nanOption, double* coef);

/** Sets the slope inside swish's sigmoid. It is 1 until set. */
cudnnStatus_t cudnnSetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t activationDesc, double swishBeta);

/** Reads back cudnnSetActivationDescriptorSwishBeta(). */
cudnnStatus_t cudnnGetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t activationDesc, double* swishBeta);

/** `y = f(x)`. y may be x. */
cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                     const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                     cudnnTensorDescriptor_t yDesc, void* y);

/** `dx = dy * f'(x)`, where y is the forward pass's result. dx may be dy. */
cudnnStatus_t cudnnActivationBackward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                      const void* alpha, cudnnTensorDescriptor_t yDesc, const void* y,
                                      cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t xDesc,
                                      const void* x, const void* beta, cudnnTensorDescriptor_t dxDesc, void* dx);

#ifdef __cplusplus
}
#endif

#endif
