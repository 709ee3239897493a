/**
 * @file
 * The recurrent calls of cuDNN 7, which NVIDIA has removed. They run the same code as those in recurrent.h.
 *
 * A batch is an array of descriptors, one for each step: sequences x vector size x 1, packed, with the number of
 * sequences never growing. The weight space has a filter descriptor, of which only the type and the size matter.
 */
#ifndef TIERDNN_CUDNN_RECURRENT_V7_H
#define TIERDNN_CUDNN_RECURRENT_V7_H

#include "recurrent.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Describes a network with both biases and the default math. Each call's x gives the type and the input size. */
cudnnStatus_t cudnnSetRNNDescriptor_v6(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int hiddenSize,
                                       int numLayers, cudnnDropoutDescriptor_t dropoutDesc,
                                       cudnnRNNInputMode_t inputMode, cudnnDirectionMode_t dirMode,
                                       cudnnRNNMode_t cellMode, cudnnRNNAlgo_t algo, cudnnDataType_t mathPrec);

/** Another name for cudnnSetRNNDescriptor_v6(). */
cudnnStatus_t cudnnSetRNNDescriptor(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int hiddenSize, int numLayers,
                                    cudnnDropoutDescriptor_t dropoutDesc, cudnnRNNInputMode_t inputMode,
                                    cudnnDirectionMode_t dirMode, cudnnRNNMode_t cellMode, cudnnRNNAlgo_t algo,
                                    cudnnDataType_t mathPrec);

/** Where cuDNN 7 kept kernels that it compiled at run time. TierDNN's is empty. */
typedef struct cudnnPersistentRNNPlan* cudnnPersistentRNNPlan_t;

/** Makes a plan. */
cudnnStatus_t cudnnCreatePersistentRNNPlan(cudnnRNNDescriptor_t rnnDesc, int miniBatch, cudnnDataType_t dataType,
                                           cudnnPersistentRNNPlan_t* plan);

/** Checks its arguments and no more: the persistent rung needs no plan. */
cudnnStatus_t cudnnSetPersistentRNNPlan(cudnnRNNDescriptor_t rnnDesc, cudnnPersistentRNNPlan_t plan);

/** Frees a plan. Null is allowed. */
cudnnStatus_t cudnnDestroyPersistentRNNPlan(cudnnPersistentRNNPlan_t plan);

/** Gives the weight space's bytes. `xDesc` is one step's descriptor. */
cudnnStatus_t cudnnGetRNNParamsSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnTensorDescriptor_t xDesc,
                                    size_t* bytes, cudnnDataType_t dataType);

/** Finds a matrix, as cudnnGetRNNWeightParams() does. */
cudnnStatus_t cudnnGetRNNLinLayerMatrixParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int pseudoLayer,
                                              cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
                                              const void* w, int linLayerID, cudnnFilterDescriptor_t matrixDesc,
                                              void** matrix);

/** Finds a bias, as cudnnGetRNNWeightParams() does. */
cudnnStatus_t cudnnGetRNNLinLayerBiasParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int pseudoLayer,
                                            cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc, const void* w,
                                            int linLayerID, cudnnFilterDescriptor_t biasDesc, void** bias);

/** Gives the bytes of a workspace that serves both inference and training. */
cudnnStatus_t cudnnGetRNNWorkspaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                       const cudnnTensorDescriptor_t* xDesc, size_t* bytes);

/** Gives the reserve space's bytes. */
cudnnStatus_t cudnnGetRNNTrainingReserveSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                             const cudnnTensorDescriptor_t* xDesc, size_t* bytes);

/** cudnnRNNForward() for inference. */
cudnnStatus_t cudnnRNNForwardInference(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                       const cudnnTensorDescriptor_t* xDesc, const void* x,
                                       cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc,
                                       const void* cx, cudnnFilterDescriptor_t wDesc, const void* w,
                                       const cudnnTensorDescriptor_t* yDesc, void* y, cudnnTensorDescriptor_t hyDesc,
                                       void* hy, cudnnTensorDescriptor_t cyDesc, void* cy, void* workspace,
                                       size_t workspaceBytes);

/** cudnnRNNForward() for training. */
cudnnStatus_t cudnnRNNForwardTraining(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                      const cudnnTensorDescriptor_t* xDesc, const void* x,
                                      cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc,
                                      const void* cx, cudnnFilterDescriptor_t wDesc, const void* w,
                                      const cudnnTensorDescriptor_t* yDesc, void* y, cudnnTensorDescriptor_t hyDesc,
                                      void* hy, cudnnTensorDescriptor_t cyDesc, void* cy, void* workspace,
                                      size_t workspaceBytes, void* reserve, size_t reserveBytes);

/** As cudnnRNNBackwardData_v8(). */
cudnnStatus_t cudnnRNNBackwardData(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                   const cudnnTensorDescriptor_t* yDesc, const void* y,
                                   const cudnnTensorDescriptor_t* dyDesc, const void* dy,
                                   cudnnTensorDescriptor_t dhyDesc, const void* dhy, cudnnTensorDescriptor_t dcyDesc,
                                   const void* dcy, cudnnFilterDescriptor_t wDesc, const void* w,
                                   cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc,
                                   const void* cx, const cudnnTensorDescriptor_t* dxDesc, void* dx,
                                   cudnnTensorDescriptor_t dhxDesc, void* dhx, cudnnTensorDescriptor_t dcxDesc,
                                   void* dcx, void* workspace, size_t workspaceBytes, void* reserve,
                                   size_t reserveBytes);

/** As cudnnRNNBackwardWeights_v8(), adding to what dw holds. */
cudnnStatus_t cudnnRNNBackwardWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                      const cudnnTensorDescriptor_t* xDesc, const void* x,
                                      cudnnTensorDescriptor_t hxDesc, const void* hx,
                                      const cudnnTensorDescriptor_t* yDesc, const void* y, const void* workspace,
                                      size_t workspaceBytes, cudnnFilterDescriptor_t dwDesc, void* dw,
                                      const void* reserve, size_t reserveBytes);

#ifdef __cplusplus
}
#endif

#endif
