/**
 * @file
 * Scaled dot-product attention: `y = dropout(softmax(scale q k^T + bias)) v`.
 *
 * | Tensor | Sizes |
 * |---|---|
 * | q, dq | batch, heads, queries, width |
 * | k, dk | batch, key heads, keys, width |
 * | v, dv | batch, key heads, keys, value width |
 * | y, dy | batch, heads, queries, value width |
 * | lse | batch, heads, queries |
 *
 * All have one floating-point type, but lse is float unless that is double. They have any strides, and an input's may
 * be 0. If there are fewer key heads, neighbouring heads share one.
 */
#ifndef TIERDNN_TIERDNN_ATTENTION_H
#define TIERDNN_TIERDNN_ATTENTION_H

#include <stdint.h>

#include "../cudnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Which key is a query's own, and so the last that it sees. */
typedef enum {
  TIERDNN_CAUSAL_NONE = 0,        /**< It sees them all. */
  TIERDNN_CAUSAL_TOP_LEFT = 1,    /**< The first query lines up with the first key, as in PyTorch. */
  TIERDNN_CAUSAL_BOTTOM_RIGHT = 2 /**< A sequence's last query lines up with its last key, as with a cache of keys. */
} tierdnnCausal_t;

/**
 * The options of both passes. All zeros, or a null pointer to them, is plain attention.
 * `scale` points to the host's memory. The other pointers are read when the work runs, as tensors are.
 */
typedef struct {
  const double* scale;              /**< Null for `1 / sqrt(width)`. */
  tierdnnCausal_t causal;           /**< The mask. */
  int window;                       /**< With `causal`, a query sees only so many keys, its own included. 0 is all. */
  const int32_t* queryLengths;      /**< Null, or each sequence's queries. Clamped to the tensor's size. */
  const int32_t* keyLengths;        /**< The same for keys. Whatever lies past a length has no effect, even NaN. */
  cudnnTensorDescriptor_t biasDesc; /**< Null, or batch, heads, queries, keys, or 1 for any. Of q's type or float. */
  const void* bias;                 /**< Added to the scaled scores. `-inf` hides a key. */
  double dropout;                   /**< The share of the probabilities that are zeroed: at least 0, and below 1. */
  const uint64_t* seed;             /**< Dropout needs it. */
  const uint64_t* offset;           /**< Dropout needs it. Each seed and offset give a mask of their own. */
  int allowTf32;                    /**< Whether tensor cores may round floats to TF32. */
  int deterministic;                /**< Whether the gradients must have the same bits in every run. y always has. */
} tierdnnAttention_t;

/** Gives the workspace with which tierdnnAttentionForward() is fastest. Only `scale` is read, of the pointers. */
cudnnStatus_t tierdnnGetAttentionForwardWorkspaceSize(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                                      cudnnTensorDescriptor_t qDesc, cudnnTensorDescriptor_t kDesc,
                                                      cudnnTensorDescriptor_t vDesc, cudnnTensorDescriptor_t yDesc,
                                                      cudnnTensorDescriptor_t lseDesc, size_t* bytes);

/**
 * Writes y and, unless `lseDesc` is null, each query's log-sum-exp in base e, which the backward pass needs.
 * A query that sees no key, or lies past its sequence's length, gets zeros and `-inf`. Any workspace will do, even
 * none.
 */
cudnnStatus_t tierdnnAttentionForward(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                      cudnnTensorDescriptor_t qDesc, const void* q, cudnnTensorDescriptor_t kDesc,
                                      const void* k, cudnnTensorDescriptor_t vDesc, const void* v, void* workspace,
                                      size_t workspaceBytes, cudnnTensorDescriptor_t yDesc, void* y,
                                      cudnnTensorDescriptor_t lseDesc, void* lse);

/** Gives the workspace with which tierdnnAttentionBackward() is fastest. */
cudnnStatus_t tierdnnGetAttentionBackwardWorkspaceSize(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                                       cudnnTensorDescriptor_t qDesc, cudnnTensorDescriptor_t kDesc,
                                                       cudnnTensorDescriptor_t vDesc, cudnnTensorDescriptor_t yDesc,
                                                       cudnnTensorDescriptor_t lseDesc, cudnnTensorDescriptor_t dyDesc,
                                                       cudnnTensorDescriptor_t dqDesc, cudnnTensorDescriptor_t dkDesc,
                                                       cudnnTensorDescriptor_t dvDesc,
                                                       cudnnTensorDescriptor_t dbiasDesc, size_t* bytes);

/**
 * Writes every element of the gradients, from the forward pass's options, inputs and results. Unless `dbiasDesc` is
 * null that includes the bias's, which has its shape and type. Any workspace will do, even none.
 */
cudnnStatus_t tierdnnAttentionBackward(cudnnHandle_t handle, const tierdnnAttention_t* options,
                                       cudnnTensorDescriptor_t qDesc, const void* q, cudnnTensorDescriptor_t kDesc,
                                       const void* k, cudnnTensorDescriptor_t vDesc, const void* v,
                                       cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t lseDesc,
                                       const void* lse, cudnnTensorDescriptor_t dyDesc, const void* dy, void* workspace,
                                       size_t workspaceBytes, cudnnTensorDescriptor_t dqDesc, void* dq,
                                       cudnnTensorDescriptor_t dkDesc, void* dk, cudnnTensorDescriptor_t dvDesc,
                                       void* dv, cudnnTensorDescriptor_t dbiasDesc, void* dbias);

#ifdef __cplusplus
}
#endif

#endif
