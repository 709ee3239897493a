/**
 * @file
 * The CTC loss for padded targets, with any class as the blank.
 */
#ifndef TIERDNN_TIERDNN_CTC_EXTENSIONS_H
#define TIERDNN_TIERDNN_CTC_EXTENSIONS_H

#include "../cudnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Gives the workspace that tierdnnCTCLoss() needs on the handle's tier. For costs alone, `dxDesc` is null. */
cudnnStatus_t tierdnnGetCTCLossWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, int longest,
                                             cudnnTensorDescriptor_t dxDesc, size_t* bytes);

/**
 * As cudnnCTCLoss_v8(), but `labels` is a packed matrix of sequences x `longest`, whose padding is not read, and an
 * impossible target costs infinity.
 * x is frames x sequences x classes, of any floating-point type and with any strides. dx may be null.
 */
cudnnStatus_t tierdnnCTCLoss(cudnnHandle_t handle, cudnnLossNormalizationMode_t normMode, int blank,
                             cudnnTensorDescriptor_t xDesc, const void* x, int longest, const int* labels,
                             const int* labelLengths, const int* inputLengths, void* workspace, size_t workspaceBytes,
                             void* costs, cudnnTensorDescriptor_t dxDesc, void* dx);

#ifdef __cplusplus
}
#endif

#endif
