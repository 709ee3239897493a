/**
 * @file
 * Matrix multiplication, alone or in batches.
 */
#ifndef TIERDNN_TIERDNN_MATMUL_H
#define TIERDNN_TIERDNN_MATMUL_H

#include "epilogue.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Gives the workspace with which tierdnnMatmul() is fastest. The epilogue's pointers to operands are not used. */
cudnnStatus_t tierdnnGetMatmulWorkspaceSize(cudnnHandle_t handle, cudnnMathType_t mathType,
                                            cudnnTensorDescriptor_t aDesc, cudnnTensorDescriptor_t bDesc,
                                            const tierdnnEpilogue_t* epilogue, cudnnTensorDescriptor_t cDesc,
                                            size_t* bytes);

/**
 * `c = epilogue(a b)`. The last two axes of each tensor are its rows and columns, with any strides, so a transpose is a
 * matter of strides. Up to two axes before them are a batch, along which a and b may have size 1 or be absent.
 * An operand of the epilogue with fewer axes lines up with c's last ones.
 *
 * a and b have one type. If that is double so is c, and otherwise c is any of float, half and bfloat16.
 * Floats may be rounded to TF32 unless `mathType` is `CUDNN_FMA_MATH`. Any workspace will do, even none.
 */
cudnnStatus_t tierdnnMatmul(cudnnHandle_t handle, cudnnMathType_t mathType, cudnnTensorDescriptor_t aDesc,
                            const void* a, cudnnTensorDescriptor_t bDesc, const void* b,
                            const tierdnnEpilogue_t* epilogue, void* workspace, size_t workspaceBytes,
                            cudnnTensorDescriptor_t cDesc, void* c);

/**
 * The backward pass of the epilogue `y = f(z)`, where `z = a b + bias`. In one pass over memory it makes
 * `dz = dy f'(z)`, and dbias, the sum of dz's rows. The gradients of a and b are then two calls of tierdnnMatmul().
 *
 * z, dy and dz are matrices with any strides, dbias is a row, and all have one type. dz may be dy, or null if it is not
 * wanted. z may be null if f is the identity. The descriptor of a null tensor is ignored.
 */
cudnnStatus_t tierdnnBiasActivationBackward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                            cudnnTensorDescriptor_t zDesc, const void* z,
                                            cudnnTensorDescriptor_t dyDesc, const void* dy,
                                            cudnnTensorDescriptor_t dzDesc, void* dz, cudnnTensorDescriptor_t dbiasDesc,
                                            void* dbias);

#ifdef __cplusplus
}
#endif

#endif
