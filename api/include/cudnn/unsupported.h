/**
 * @file
 * Folding, filter reordering and the CTC loss. Each function returns CUDNN_STATUS_NOT_SUPPORTED, and is declared only
 * so that a program which merely mentions it compiles.
 */
#ifndef TIERDNN_CUDNN_UNSUPPORTED_H
#define TIERDNN_CUDNN_UNSUPPORTED_H

#include "convolution.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cudnnTensorTransformStruct* cudnnTensorTransformDescriptor_t;
typedef enum { CUDNN_TRANSFORM_FOLD = 0, CUDNN_TRANSFORM_UNFOLD = 1 } cudnnFoldingDirection_t;

cudnnStatus_t cudnnCreateTensorTransformDescriptor(cudnnTensorTransformDescriptor_t*);
cudnnStatus_t cudnnDestroyTensorTransformDescriptor(cudnnTensorTransformDescriptor_t);
cudnnStatus_t cudnnSetTensorTransformDescriptor(cudnnTensorTransformDescriptor_t, uint32_t, cudnnTensorFormat_t,
                                                const int32_t*, const int32_t*, const uint32_t*,
                                                cudnnFoldingDirection_t);
cudnnStatus_t cudnnGetTensorTransformDescriptor(cudnnTensorTransformDescriptor_t, uint32_t, cudnnTensorFormat_t*,
                                                int32_t*, int32_t*, uint32_t*, cudnnFoldingDirection_t*);
cudnnStatus_t cudnnInitTransformDest(cudnnTensorTransformDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t,
                                     size_t*);
cudnnStatus_t cudnnTransformTensorEx(cudnnHandle_t, cudnnTensorTransformDescriptor_t, const void*,
                                     cudnnTensorDescriptor_t, const void*, const void*, cudnnTensorDescriptor_t, void*);
cudnnStatus_t cudnnTransformFilter(cudnnHandle_t, cudnnTensorTransformDescriptor_t, const void*,
                                   cudnnFilterDescriptor_t, const void*, const void*, cudnnFilterDescriptor_t, void*);
cudnnStatus_t cudnnGetFoldedConvBackwardDataDescriptors(
    cudnnHandle_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t, cudnnConvolutionDescriptor_t,
    cudnnTensorDescriptor_t, cudnnTensorFormat_t, cudnnFilterDescriptor_t, cudnnTensorDescriptor_t,
    cudnnConvolutionDescriptor_t, cudnnTensorDescriptor_t, cudnnTensorTransformDescriptor_t,
    cudnnTensorTransformDescriptor_t, cudnnTensorTransformDescriptor_t, cudnnTensorTransformDescriptor_t);

typedef enum { CUDNN_DEFAULT_REORDER = 0, CUDNN_NO_REORDER = 1 } cudnnReorderType_t;

cudnnStatus_t cudnnSetConvolutionReorderType(cudnnConvolutionDescriptor_t, cudnnReorderType_t);
cudnnStatus_t cudnnGetConvolutionReorderType(cudnnConvolutionDescriptor_t, cudnnReorderType_t*);
cudnnStatus_t cudnnReorderFilterAndBias(cudnnHandle_t, cudnnFilterDescriptor_t, cudnnReorderType_t, const void*, void*,
                                        int, const void*, void*);

typedef struct cudnnCTCLossStruct* cudnnCTCLossDescriptor_t;
typedef enum { CUDNN_CTC_LOSS_ALGO_DETERMINISTIC = 0, CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC = 1 } cudnnCTCLossAlgo_t;
typedef enum { CUDNN_CTC_ZERO_OOB_GRADIENTS = 0, CUDNN_CTC_SKIP_OOB_GRADIENTS = 1 } cudnnCTCGradMode_t;
typedef enum { CUDNN_LOSS_NORMALIZATION_NONE = 0, CUDNN_LOSS_NORMALIZATION_SOFTMAX = 1 } cudnnLossNormalizationMode_t;

cudnnStatus_t cudnnCreateCTCLossDescriptor(cudnnCTCLossDescriptor_t*);
cudnnStatus_t cudnnDestroyCTCLossDescriptor(cudnnCTCLossDescriptor_t);
cudnnStatus_t cudnnSetCTCLossDescriptor(cudnnCTCLossDescriptor_t, cudnnDataType_t);
cudnnStatus_t cudnnSetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t, cudnnDataType_t, cudnnLossNormalizationMode_t,
                                          cudnnNanPropagation_t);
cudnnStatus_t cudnnSetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t, cudnnDataType_t, cudnnLossNormalizationMode_t,
                                           cudnnNanPropagation_t, int);
cudnnStatus_t cudnnSetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t, cudnnDataType_t, cudnnLossNormalizationMode_t,
                                           cudnnCTCGradMode_t, int);
cudnnStatus_t cudnnGetCTCLossDescriptor(cudnnCTCLossDescriptor_t, cudnnDataType_t*);
cudnnStatus_t cudnnGetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t, cudnnDataType_t*, cudnnLossNormalizationMode_t*,
                                          cudnnNanPropagation_t*);
cudnnStatus_t cudnnGetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t, cudnnDataType_t*, cudnnLossNormalizationMode_t*,
                                           cudnnNanPropagation_t*, int*);
cudnnStatus_t cudnnGetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t, cudnnDataType_t*, cudnnLossNormalizationMode_t*,
                                           cudnnCTCGradMode_t*, int*);
cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t, cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, const int*,
                                           const int*, const int*, cudnnCTCLossAlgo_t, cudnnCTCLossDescriptor_t,
                                           size_t*);
cudnnStatus_t cudnnGetCTCLossWorkspaceSize_v8(cudnnHandle_t, cudnnCTCLossAlgo_t, cudnnCTCLossDescriptor_t,
                                              cudnnTensorDescriptor_t, cudnnTensorDescriptor_t, size_t*);
cudnnStatus_t cudnnCTCLoss(cudnnHandle_t, cudnnTensorDescriptor_t, const void*, const int*, const int*, const int*,
                           void*, cudnnTensorDescriptor_t, void*, cudnnCTCLossAlgo_t, cudnnCTCLossDescriptor_t, void*,
                           size_t);
cudnnStatus_t cudnnCTCLoss_v8(cudnnHandle_t, cudnnCTCLossAlgo_t, cudnnCTCLossDescriptor_t, cudnnTensorDescriptor_t,
                              const void*, const int*, const int*, const int*, void*, cudnnTensorDescriptor_t, void*,
                              size_t, void*);

/* The constants of attention and of callbacks, whose functions are not declared. */
#define CUDNN_ATTN_QUERYMAP_ALL_TO_ONE 0
#define CUDNN_ATTN_QUERYMAP_ONE_TO_ONE 1U
#define CUDNN_ATTN_DISABLE_PROJ_BIASES 0
#define CUDNN_ATTN_ENABLE_PROJ_BIASES 2U
#define CUDNN_ATTN_WKIND_COUNT 8
#define CUDNN_SEQDATA_DIM_COUNT 4
#define CUDNN_SEV_ERROR_EN 2U
#define CUDNN_SEV_WARNING_EN 4U
#define CUDNN_SEV_INFO_EN 8U

#ifdef __cplusplus
}
#endif

#endif
