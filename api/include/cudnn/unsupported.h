/**
 * @file
 * Folding and filter reordering. Each function returns CUDNN_STATUS_NOT_SUPPORTED, and is declared only so that
 * a program which merely mentions it compiles.
 */
#ifndef TIERDNN_CUDNN_UNSUPPORTED_H
#define TIERDNN_CUDNN_UNSUPPORTED_H

#include "convolution.h"
#include "graph.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CUgraph_st;
cudnnStatus_t cudnnBackendInitialize(cudnnBackendDescriptor_t);
cudnnStatus_t cudnnBackendPopulateCudaGraph(cudnnHandle_t, cudnnBackendDescriptor_t, cudnnBackendDescriptor_t,
                                            struct CUgraph_st*);
cudnnStatus_t cudnnBackendUpdateCudaGraph(cudnnHandle_t, cudnnBackendDescriptor_t, cudnnBackendDescriptor_t,
                                          struct CUgraph_st*);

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
