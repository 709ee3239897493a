/**
 * @file
 * Pooling: the maximum or the mean of each window.
 */
#ifndef TIERDNN_CUDNN_POOLING_H
#define TIERDNN_CUDNN_POOLING_H

#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What a window becomes. */
typedef enum {
  CUDNN_POOLING_MAX = 0,                           /**< Its maximum. Padding never wins, and the first of a tie does. */
  CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING = 1, /**< Its sum over the count of its cells in the padded input. */
  CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING = 2, /**< Its sum over the count of its cells in the input. */
  CUDNN_POOLING_MAX_DETERMINISTIC = 3              /**< The same as CUDNN_POOLING_MAX, which is deterministic here. */
} cudnnPoolingMode_t;

/** A mode, and a window with its padding and stride. */
typedef struct cudnnPoolingStruct* cudnnPoolingDescriptor_t;

/** Makes a descriptor, which must be set before use. */
cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* poolingDesc);

/** Frees a descriptor. Null is allowed. */
cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc);

/** Describes a two-dimensional window. */
cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nanOption, int windowH, int windowW, int padH, int padW,
                                          int strideH, int strideW);

/** Describes a window of `rank` 1 to 3. */
cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nanOption, int rank, const int window[],
                                          const int pad[], const int stride[]);

/** Reads back a two-dimensional descriptor. */
cudnnStatus_t cudnnGetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t* mode,
                                          cudnnNanPropagation_t* nanOption, int* windowH, int* windowW, int* padH,
                                          int* padW, int* strideH, int* strideW);

/** Reads back a descriptor: its true rank, and at most `capacity` entries of each array. */
cudnnStatus_t cudnnGetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc, int capacity, cudnnPoolingMode_t* mode,
                                          cudnnNanPropagation_t* nanOption, int* rank, int window[], int pad[],
                                          int stride[]);

/** Gives the output's sizes: `(H + 2 * pad - window) / stride + 1` along each spatial axis. */
cudnnStatus_t cudnnGetPooling2dForwardOutputDim(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc,
                                                int* n, int* c, int* h, int* w);

/** Gives the output's sizes for an input of any `rank`. */
cudnnStatus_t cudnnGetPoolingNdForwardOutputDim(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc,
                                                int rank, int dims[]);

/** Pools x into y. y may be smaller than the size query says, or larger, so that the last windows overhang. */
cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                  cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y);

/** The gradient for x. y is never read, and x only for a maximum; what is not read may be null. */
cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                   cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t dyDesc,
                                   const void* dy, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx);

#ifdef __cplusplus
}
#endif

#endif
