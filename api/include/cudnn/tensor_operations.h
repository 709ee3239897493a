/**
 * @file
 * Arithmetic on whole tensors, element by element. An input's axis of size 1 is repeated.
 */
#ifndef TIERDNN_CUDNN_TENSOR_OPERATIONS_H
#define TIERDNN_CUDNN_TENSOR_OPERATIONS_H

#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** `C = alpha * A + beta * C`. With alpha 0, A is not read. */
cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t aDesc, const void* A,
                             const void* beta, cudnnTensorDescriptor_t cDesc, void* C);

/**
 * `y = alpha * x + beta * y`, between any two layouts and types. Integers round to nearest even, and saturate.
 * The scalars are double if x is.
 */
cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                   const void* x, const void* beta, cudnnTensorDescriptor_t yDesc, void* y);

/** Sets every element to `value`, which has the type of a scalar. */
cudnnStatus_t cudnnSetTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void* y, const void* value);

/** `y = alpha * y`. */
cudnnStatus_t cudnnScaleTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void* y, const void* alpha);

/** An operation for cudnnOpTensor(), and its NaN option. */
typedef struct cudnnOpTensorStruct* cudnnOpTensorDescriptor_t;

/** What cudnnOpTensor() makes of `a = alpha1 * A` and `b = alpha2 * B`. */
typedef enum {
  CUDNN_OP_TENSOR_ADD = 0,  /**< a + b */
  CUDNN_OP_TENSOR_MUL = 1,  /**< a b */
  CUDNN_OP_TENSOR_MIN = 2,  /**< The smaller. */
  CUDNN_OP_TENSOR_MAX = 3,  /**< The larger. */
  CUDNN_OP_TENSOR_SQRT = 4, /**< The square root of a. */
  CUDNN_OP_TENSOR_NOT = 5   /**< 1 - a */
} cudnnOpTensorOp_t;

/** Makes an empty descriptor. */
cudnnStatus_t cudnnCreateOpTensorDescriptor(cudnnOpTensorDescriptor_t* opDesc);

/** Frees a descriptor. Null is allowed. */
cudnnStatus_t cudnnDestroyOpTensorDescriptor(cudnnOpTensorDescriptor_t opDesc);

/** Sets the operation. Whatever `computeType` says, the arithmetic is at least float's. */
cudnnStatus_t cudnnSetOpTensorDescriptor(cudnnOpTensorDescriptor_t opDesc, cudnnOpTensorOp_t op,
                                         cudnnDataType_t computeType, cudnnNanPropagation_t nanOption);

/** Gives what was set. */
cudnnStatus_t cudnnGetOpTensorDescriptor(cudnnOpTensorDescriptor_t opDesc, cudnnOpTensorOp_t* op,
                                         cudnnDataType_t* computeType, cudnnNanPropagation_t* nanOption);

/** `C = op(alpha1 * A, alpha2 * B) + beta * C`. C may be A or B. SQRT and NOT ignore B's three arguments. */
cudnnStatus_t cudnnOpTensor(cudnnHandle_t handle, cudnnOpTensorDescriptor_t opDesc, const void* alpha1,
                            cudnnTensorDescriptor_t aDesc, const void* A, const void* alpha2,
                            cudnnTensorDescriptor_t bDesc, const void* B, const void* beta,
                            cudnnTensorDescriptor_t cDesc, void* C);

#ifdef __cplusplus
}
#endif

#endif
