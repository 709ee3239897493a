/**
 * @file
 * The CTC loss. Inputs are frames x sequences x classes, and class 0 is the blank.
 */
#ifndef TIERDNN_CUDNN_CTC_H
#define TIERDNN_CUDNN_CTC_H

#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The loss's options. */
typedef struct cudnnCTCLossStruct* cudnnCTCLossDescriptor_t;

/** Whether results may vary from run to run. Here they never do. */
typedef enum {
  CUDNN_CTC_LOSS_ALGO_DETERMINISTIC = 0,    /**< They may not. */
  CUDNN_CTC_LOSS_ALGO_NON_DETERMINISTIC = 1 /**< They may. */
} cudnnCTCLossAlgo_t;

/** What cuDNN does with the gradient of an impossible target. Here it is always zeroed. */
typedef enum {
  CUDNN_CTC_ZERO_OOB_GRADIENTS = 0, /**< It writes zeros. */
  CUDNN_CTC_SKIP_OOB_GRADIENTS = 1  /**< It writes nothing. */
} cudnnCTCGradMode_t;

/** What the input holds. The gradient is with respect to that. */
typedef enum {
  CUDNN_LOSS_NORMALIZATION_NONE = 0,   /**< Probabilities. */
  CUDNN_LOSS_NORMALIZATION_SOFTMAX = 1 /**< Logits, whose softmax is part of the loss. */
} cudnnLossNormalizationMode_t;

/** Makes a descriptor, which must be set before it is used. */
cudnnStatus_t cudnnCreateCTCLossDescriptor(cudnnCTCLossDescriptor_t* ctcLossDesc);

/** Frees it. Null is allowed. */
cudnnStatus_t cudnnDestroyCTCLossDescriptor(cudnnCTCLossDescriptor_t ctcLossDesc);

/** Sets every option. `compType` is float or double. Only cudnnCTCLoss_v8() uses `maxLabelLength`, and 0 means 256. */
cudnnStatus_t cudnnSetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType,
                                           cudnnLossNormalizationMode_t normMode, cudnnCTCGradMode_t ctcGradMode,
                                           int maxLabelLength);

/** The same, where `CUDNN_PROPAGATE_NAN` stands for `CUDNN_CTC_SKIP_OOB_GRADIENTS`. */
cudnnStatus_t cudnnSetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType,
                                           cudnnLossNormalizationMode_t normMode, cudnnNanPropagation_t gradMode,
                                           int maxLabelLength);

/** The same, with a `maxLabelLength` of 0. */
cudnnStatus_t cudnnSetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType,
                                          cudnnLossNormalizationMode_t normMode, cudnnNanPropagation_t gradMode);

/** The same, for probabilities. */
cudnnStatus_t cudnnSetCTCLossDescriptor(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t compType);

/** Gives every option. */
cudnnStatus_t cudnnGetCTCLossDescriptor_v9(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType,
                                           cudnnLossNormalizationMode_t* normMode, cudnnCTCGradMode_t* ctcGradMode,
                                           int* maxLabelLength);

/** Gives what cudnnSetCTCLossDescriptor_v8() takes. */
cudnnStatus_t cudnnGetCTCLossDescriptor_v8(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType,
                                           cudnnLossNormalizationMode_t* normMode, cudnnNanPropagation_t* gradMode,
                                           int* maxLabelLength);

/** Gives what cudnnSetCTCLossDescriptorEx() takes. */
cudnnStatus_t cudnnGetCTCLossDescriptorEx(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType,
                                          cudnnLossNormalizationMode_t* normMode, cudnnNanPropagation_t* gradMode);

/** Gives what cudnnSetCTCLossDescriptor() takes. */
cudnnStatus_t cudnnGetCTCLossDescriptor(cudnnCTCLossDescriptor_t ctcLossDesc, cudnnDataType_t* compType);

/** Gives the workspace that cudnnCTCLoss() needs on the handle's tier. For costs alone, `gradientsDesc` is null. */
cudnnStatus_t cudnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc,
                                           cudnnTensorDescriptor_t gradientsDesc, const int* labels,
                                           const int* labelLengths, const int* inputLengths, cudnnCTCLossAlgo_t algo,
                                           cudnnCTCLossDescriptor_t ctcLossDesc, size_t* sizeInBytes);

/**
 * Gives each sequence's cost and, unless `gradients` is null, the gradient of their sum. The costs are doubles for
 * double data, and otherwise floats. The targets lie one after another in `hostLabels`, and may have any length.
 * They and the lengths are in host memory, and any that is out of range is refused.
 *
 * An impossible target has a cost and a gradient of 0. Frames past a sequence's length get a gradient of 0.
 */
cudnnStatus_t cudnnCTCLoss(cudnnHandle_t handle, cudnnTensorDescriptor_t probsDesc, const void* probs,
                           const int hostLabels[], const int hostLabelLengths[], const int hostInputLengths[],
                           void* costs, cudnnTensorDescriptor_t gradientsDesc, void* gradients, cudnnCTCLossAlgo_t algo,
                           cudnnCTCLossDescriptor_t ctcLossDesc, void* workspace, size_t workSpaceSizeInBytes);

/** Gives the workspace that cudnnCTCLoss_v8() needs on the handle's tier. */
cudnnStatus_t cudnnGetCTCLossWorkspaceSize_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algo,
                                              cudnnCTCLossDescriptor_t ctcLossDesc, cudnnTensorDescriptor_t probsDesc,
                                              cudnnTensorDescriptor_t gradientsDesc, size_t* sizeInBytes);

/**
 * As cudnnCTCLoss(), but the labels and lengths may be on the GPU. The call does not wait for them, and a CUDA graph
 * can capture it. So if any of a sequence's is out of range, its cost and its gradient are NaN.
 */
cudnnStatus_t cudnnCTCLoss_v8(cudnnHandle_t handle, cudnnCTCLossAlgo_t algo, cudnnCTCLossDescriptor_t ctcLossDesc,
                              cudnnTensorDescriptor_t probsDesc, const void* probs, const int labels[],
                              const int labelLengths[], const int inputLengths[], void* costs,
                              cudnnTensorDescriptor_t gradientsDesc, void* gradients, size_t workSpaceSizeInBytes,
                              void* workspace);

#ifdef __cplusplus
}
#endif

#endif
