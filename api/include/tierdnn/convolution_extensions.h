/**
 * @file
 * Convolution with unequal padding, any epilogue, and a result of another type.
 */
#ifndef TIERDNN_TIERDNN_CONVOLUTION_EXTENSIONS_H
#define TIERDNN_TIERDNN_CONVOLUTION_EXTENSIONS_H

#include "epilogue.h"

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Sets the zeros after the image along each spatial axis. The descriptor's own `pad` is then those before it.
 * All passes and the output's size follow this, until the descriptor is set again.
 */
cudnnStatus_t tierdnnSetConvolutionEndPadding(cudnnConvolutionDescriptor_t convDesc, int rank, const int padEnd[]);

/** Gives the zeros after the image, which are as many as those before it unless they have been set. */
cudnnStatus_t tierdnnGetConvolutionEndPadding(cudnnConvolutionDescriptor_t convDesc, int capacity, int padEnd[]);

/** Gives the workspace with which tierdnnFusedConvolution() is fastest. Pointers to operands are not used. */
cudnnStatus_t tierdnnGetFusedConvolutionWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      const tierdnnEpilogue_t* epilogue, cudnnTensorDescriptor_t yDesc,
                                                      size_t* bytes);

/**
 * `y = epilogue(x convolved with w)`. An operand of the epilogue with fewer axes lines up with y's first ones.
 *
 * x and w have one floating-point type. If that is double so is y, and otherwise y is any of float, half and bfloat16.
 * Any workspace will do, even none.
 */
cudnnStatus_t tierdnnFusedConvolution(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, const tierdnnEpilogue_t* epilogue,
                                      void* workspace, size_t workspaceBytes, cudnnTensorDescriptor_t yDesc, void* y);

#ifdef __cplusplus
}
#endif

#endif
