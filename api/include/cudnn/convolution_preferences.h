/**
 * @file
 * Choosing a convolution algorithm as cuDNN 7 did. NVIDIA has removed these, but course material still calls them.
 */
#ifndef TIERDNN_CUDNN_CONVOLUTION_PREFERENCES_H
#define TIERDNN_CUDNN_CONVOLUTION_PREFERENCES_H

#include "convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

/** How much workspace the forward pass may have. */
typedef enum {
  CUDNN_CONVOLUTION_FWD_NO_WORKSPACE = 0,           /**< None. */
  CUDNN_CONVOLUTION_FWD_PREFER_FASTEST = 1,         /**< Any amount. */
  CUDNN_CONVOLUTION_FWD_SPECIFY_WORKSPACE_LIMIT = 2 /**< At most `limitBytes`. */
} cudnnConvolutionFwdPreference_t;

/** Gives the best algorithm for the forward pass whose workspace fits. */
cudnnStatus_t cudnnGetConvolutionForwardAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                  cudnnFilterDescriptor_t wDesc, cudnnConvolutionDescriptor_t convDesc,
                                                  cudnnTensorDescriptor_t yDesc,
                                                  cudnnConvolutionFwdPreference_t preference, size_t limitBytes,
                                                  cudnnConvolutionFwdAlgo_t* algo);

/** How much workspace the input's gradient may have. */
typedef enum {
  CUDNN_CONVOLUTION_BWD_DATA_NO_WORKSPACE = 0,           /**< None. */
  CUDNN_CONVOLUTION_BWD_DATA_PREFER_FASTEST = 1,         /**< Any amount. */
  CUDNN_CONVOLUTION_BWD_DATA_SPECIFY_WORKSPACE_LIMIT = 2 /**< At most `limitBytes`. */
} cudnnConvolutionBwdDataPreference_t;

/** Gives the best algorithm for the input's gradient whose workspace fits. */
cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm(cudnnHandle_t handle, cudnnFilterDescriptor_t wDesc,
                                                       cudnnTensorDescriptor_t dyDesc,
                                                       cudnnConvolutionDescriptor_t convDesc,
                                                       cudnnTensorDescriptor_t dxDesc,
                                                       cudnnConvolutionBwdDataPreference_t preference,
                                                       size_t limitBytes, cudnnConvolutionBwdDataAlgo_t* algo);

/** How much workspace the filter's gradient may have. */
typedef enum {
  CUDNN_CONVOLUTION_BWD_FILTER_NO_WORKSPACE = 0,           /**< None. */
  CUDNN_CONVOLUTION_BWD_FILTER_PREFER_FASTEST = 1,         /**< Any amount. */
  CUDNN_CONVOLUTION_BWD_FILTER_SPECIFY_WORKSPACE_LIMIT = 2 /**< At most `limitBytes`. */
} cudnnConvolutionBwdFilterPreference_t;

/** Gives the best algorithm for the filter's gradient whose workspace fits. */
cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                         cudnnTensorDescriptor_t dyDesc,
                                                         cudnnConvolutionDescriptor_t convDesc,
                                                         cudnnFilterDescriptor_t dwDesc,
                                                         cudnnConvolutionBwdFilterPreference_t preference,
                                                         size_t limitBytes, cudnnConvolutionBwdFilterAlgo_t* algo);

#ifdef __cplusplus
}
#endif

#endif
