/**
 * @file
 * Dropout: zeroing elements at random.
 */
#ifndef TIERDNN_CUDNN_DROPOUT_H
#define TIERDNN_CUDNN_DROPOUT_H

#include "handle.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A rate, and the buffer that holds the generator's state. */
typedef struct cudnnDropoutStruct* cudnnDropoutDescriptor_t;

/** Makes an empty descriptor. */
cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t* dropoutDesc);

/** Frees a descriptor, but not its states. Null is allowed. */
cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc);

/** Gives the size of a states buffer, which is the same on every tier. */
cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t* bytes);

/** Gives the size of the reserve that carries x's mask to the backward pass: one bit for each element. */
cudnnStatus_t cudnnDropoutGetReserveSpaceSize(cudnnTensorDescriptor_t xDesc, size_t* bytes);

/**
 * Sets the share of elements to drop, from 0 to 1, and starts `states` at the first mask of the seed's series.
 * With null `states`, only the rate changes.
 */
cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle, float rate,
                                        void* states, size_t statesBytes, unsigned long long seed);

/** The same, but leaves `states` as it is, so that a saved series goes on. */
cudnnStatus_t cudnnRestoreDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle, float rate,
                                            void* states, size_t statesBytes, unsigned long long seed);

/** Gives what was set. Any of the three results may be null. */
cudnnStatus_t cudnnGetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle, float* rate,
                                        void** states, unsigned long long* seed);

/** Draws the next mask into `reserve`, and scales what it keeps by `1 / (1 - rate)`. y may be x. */
cudnnStatus_t cudnnDropoutForward(cudnnHandle_t handle, cudnnDropoutDescriptor_t dropoutDesc,
                                  cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t yDesc, void* y,
                                  void* reserve, size_t reserveBytes);

/** Applies the mask in `reserve` to a gradient. dx may be dy. */
cudnnStatus_t cudnnDropoutBackward(cudnnHandle_t handle, cudnnDropoutDescriptor_t dropoutDesc,
                                   cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t dxDesc,
                                   void* dx, void* reserve, size_t reserveBytes);

#ifdef __cplusplus
}
#endif

#endif
