/**
 * @file
 * Reshapes that cuDNN lacks, for tensors of rank 4. Each backward pass is its forward pass's exact adjoint.
 */
#ifndef TIERDNN_TIERDNN_RESHAPE_H
#define TIERDNN_TIERDNN_RESHAPE_H

#include "../cudnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Gives the size of x's windows, and their number down and across: the fewest that reach the far edges. */
cudnnStatus_t tierdnnGetSpaceToBatchOutputDim(cudnnTensorDescriptor_t xDesc, int windowH, int windowW, int strideH,
                                              int strideW, int* n, int* c, int* h, int* w, int* down, int* across);

/** Cuts each image into windows of y's height and width, row by row, and stacks them. Past the edge they are 0. */
cudnnStatus_t tierdnnSpaceToBatchForward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                         cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                         cudnnTensorDescriptor_t yDesc, void* y);

/** The gradient for x, which is batch to space. */
cudnnStatus_t tierdnnSpaceToBatchBackward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                          cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                          cudnnTensorDescriptor_t dxDesc, void* dx);

/** Gives the size of the images that x's windows cover. */
cudnnStatus_t tierdnnGetBatchToSpaceOutputDim(cudnnTensorDescriptor_t xDesc, int down, int across, int strideH,
                                              int strideW, int* n, int* c, int* h, int* w);

/** Puts windows back and sums their overlaps. y may have any size that space to batch cuts into x's windows. */
cudnnStatus_t tierdnnBatchToSpaceForward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                         cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                         cudnnTensorDescriptor_t yDesc, void* y);

/** The gradient for x, which is space to batch. */
cudnnStatus_t tierdnnBatchToSpaceBackward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                          cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                          cudnnTensorDescriptor_t dxDesc, void* dx);

/** How a resize reads between pixels. The two images' outer edges are aligned, not their corner pixels' centres. */
typedef enum {
  TIERDNN_RESIZE_NEAREST = 0, /**< The pixel under the output's centre. */
  TIERDNN_RESIZE_BILINEAR = 1 /**< The four nearest pixels, with the border's repeated outwards. */
} tierdnnResizeMode_t;

/** Gives x's batch and channels with the new height and width. */
cudnnStatus_t tierdnnGetResizeOutputDim(cudnnTensorDescriptor_t xDesc, int height, int width, int* n, int* c, int* h,
                                        int* w);

/** Resizes each channel of x to y's height and width. */
cudnnStatus_t tierdnnResizeForward(cudnnHandle_t handle, tierdnnResizeMode_t mode, const void* alpha,
                                   cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t yDesc, void* y);

/** The gradient for x. */
cudnnStatus_t tierdnnResizeBackward(cudnnHandle_t handle, tierdnnResizeMode_t mode, const void* alpha,
                                    cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                    cudnnTensorDescriptor_t dxDesc, void* dx);

/** Gives the smallest y that x can be spread over. */
cudnnStatus_t tierdnnGetSpreadOutputDim(cudnnTensorDescriptor_t xDesc, int strideH, int strideW, int* n, int* c, int* h,
                                        int* w);

/** Sets `cellsDesc` to the cells of y that x is spread to: a tensor of x's shape, for use with y's pointer. */
cudnnStatus_t tierdnnDeriveSpreadDescriptor(cudnnTensorDescriptor_t cellsDesc, cudnnTensorDescriptor_t xDesc,
                                            cudnnTensorDescriptor_t yDesc, int strideH, int strideW);

/** Blends x(i, j) into y(i * strideH, j * strideW). The cells between are neither read nor written. */
cudnnStatus_t tierdnnSpreadForward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                   cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t yDesc, void* y);

/** The gradient for x, which gathers those cells. */
cudnnStatus_t tierdnnSpreadBackward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                    cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                    cudnnTensorDescriptor_t dxDesc, void* dx);

#ifdef __cplusplus
}
#endif

#endif
