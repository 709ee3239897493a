/**
 * @file
 * Arithmetic on whole tensors.
 */
#ifndef TIERDNN_CUDNN_TENSOR_OPERATIONS_H
#define TIERDNN_CUDNN_TENSOR_OPERATIONS_H

#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** `C = alpha * A + beta * C`. An axis of A that has size 1 is repeated. With alpha 0, A is not read. */
cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t aDesc, const void* A,
                             const void* beta, cudnnTensorDescriptor_t cDesc, void* C);

#ifdef __cplusplus
}
#endif

#endif
