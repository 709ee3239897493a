/**
 * @file
 * What a convolution or a matmul does to each sum before it stores it.
 */
#ifndef TIERDNN_TIERDNN_EPILOGUE_H
#define TIERDNN_TIERDNN_EPILOGUE_H

#include "../cudnn.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What one step does to the value. */
typedef enum {
  TIERDNN_POINTWISE_ADD = 0,       /**< `value += scale * operand`. With a scale of 0 the operand is not read. */
  TIERDNN_POINTWISE_MULTIPLY = 1,  /**< `value *= scale * operand` */
  TIERDNN_POINTWISE_ACTIVATION = 2 /**< `value = f(value)` */
} tierdnnPointwiseKind_t;

/** One step. Messages call the first "step0". The members that its kind does not use are ignored. */
typedef struct {
  tierdnnPointwiseKind_t kind;                /**< What it does. */
  double scale;                               /**< The factor on the operand. */
  cudnnTensorDescriptor_t operandDesc;        /**< Of any floating-point type. Each size is the result's, or 1. */
  const void* operand;                        /**< It may be the result itself, but must not overlap it otherwise. */
  cudnnActivationDescriptor_t activationDesc; /**< f. */
} tierdnnPointwise_t;

/** `result = steps(alpha * sum + beta * result)`, rounded once. A null epilogue stores the sum as it is. */
typedef struct {
  double alpha;                    /**< The factor on the sum. */
  double beta;                     /**< The factor on the result's old value, which is not read if this is 0. */
  int stepCount;                   /**< Up to 6, or 5 unless beta is 0. */
  const tierdnnPointwise_t* steps; /**< In order. */
} tierdnnEpilogue_t;

#ifdef __cplusplus
}
#endif

#endif
