/**
 * @file
 * The choices that a graph's nodes have.
 */
#ifndef TIERDNN_CUDNN_GRAPH_MODES_H
#define TIERDNN_CUDNN_GRAPH_MODES_H

#include <stdint.h>

/** A size that need not be whole. TierDNN takes only those that are. */
typedef struct cudnnFractionStruct {
  int64_t numerator;
  int64_t denominator;
} cudnnFraction_t;

/** The function of a pointwise node, whose operands are x, b and t. */
typedef enum {
  /* Arithmetic. ADD_SQUARE is x + b * b. */
  CUDNN_POINTWISE_ADD = 0,
  CUDNN_POINTWISE_MUL = 1,
  CUDNN_POINTWISE_MIN = 2,
  CUDNN_POINTWISE_MAX = 3,
  CUDNN_POINTWISE_SQRT = 4,
  CUDNN_POINTWISE_ADD_SQUARE = 5,
  CUDNN_POINTWISE_DIV = 6,
  CUDNN_POINTWISE_MOD = 7,
  CUDNN_POINTWISE_POW = 8,
  CUDNN_POINTWISE_SUB = 9,
  CUDNN_POINTWISE_ABS = 10,
  CUDNN_POINTWISE_CEIL = 11,
  CUDNN_POINTWISE_COS = 12,
  CUDNN_POINTWISE_EXP = 13,
  CUDNN_POINTWISE_FLOOR = 14,
  CUDNN_POINTWISE_LOG = 15,
  CUDNN_POINTWISE_NEG = 16,
  CUDNN_POINTWISE_RSQRT = 17,
  CUDNN_POINTWISE_SIN = 18,
  CUDNN_POINTWISE_TAN = 19,
  CUDNN_POINTWISE_ERF = 20,
  CUDNN_POINTWISE_IDENTITY = 21,
  CUDNN_POINTWISE_RECIPROCAL = 22,
  CUDNN_POINTWISE_ATAN2 = 23,

  /* Activations. */
  CUDNN_POINTWISE_RELU_FWD = 100,
  CUDNN_POINTWISE_TANH_FWD = 101,
  CUDNN_POINTWISE_SIGMOID_FWD = 102,
  CUDNN_POINTWISE_ELU_FWD = 103,
  CUDNN_POINTWISE_GELU_FWD = 104,
  CUDNN_POINTWISE_SOFTPLUS_FWD = 105,
  CUDNN_POINTWISE_SWISH_FWD = 106,
  CUDNN_POINTWISE_GELU_APPROX_TANH_FWD = 107,

  /* dy times an activation's slope at its input, x. */
  CUDNN_POINTWISE_RELU_BWD = 200,
  CUDNN_POINTWISE_TANH_BWD = 201,
  CUDNN_POINTWISE_SIGMOID_BWD = 202,
  CUDNN_POINTWISE_ELU_BWD = 203,
  CUDNN_POINTWISE_GELU_BWD = 204,
  CUDNN_POINTWISE_SOFTPLUS_BWD = 205,
  CUDNN_POINTWISE_SWISH_BWD = 206,
  CUDNN_POINTWISE_GELU_APPROX_TANH_BWD = 207,

  /* These give 1 or 0. */
  CUDNN_POINTWISE_CMP_EQ = 300,
  CUDNN_POINTWISE_CMP_NEQ = 301,
  CUDNN_POINTWISE_CMP_GT = 302,
  CUDNN_POINTWISE_CMP_GE = 303,
  CUDNN_POINTWISE_CMP_LT = 304,
  CUDNN_POINTWISE_CMP_LE = 305,
  CUDNN_POINTWISE_LOGICAL_AND = 400,
  CUDNN_POINTWISE_LOGICAL_OR = 401,
  CUDNN_POINTWISE_LOGICAL_NOT = 402,

  /* An element's own index along one axis. */
  CUDNN_POINTWISE_GEN_INDEX = 501,

  /* x where t is true, and otherwise b. */
  CUDNN_POINTWISE_BINARY_SELECT = 601
} cudnnPointwiseMode_t;

/** TierDNN has the poolings. */
typedef enum {
  CUDNN_RESAMPLE_NEAREST = 0,
  CUDNN_RESAMPLE_BILINEAR = 1,
  CUDNN_RESAMPLE_AVGPOOL = 2,
  CUDNN_RESAMPLE_AVGPOOL_INCLUDE_PADDING = 2,
  CUDNN_RESAMPLE_MAXPOOL = 3,
  CUDNN_RESAMPLE_AVGPOOL_EXCLUDE_PADDING = 4
} cudnnResampleMode_t;

/** What lies around a pooling's input. */
typedef enum { CUDNN_ZERO_PAD = 0, CUDNN_NEG_INF_PAD = 1, CUDNN_EDGE_VAL_PAD = 2 } cudnnPaddingMode_t;

/** Which elements share a mean and a variance. */
typedef enum {
  CUDNN_LAYER_NORM = 0,
  CUDNN_INSTANCE_NORM = 1,
  CUDNN_BATCH_NORM = 2,
  CUDNN_GROUP_NORM = 3,
  CUDNN_RMS_NORM = 4,
  CUDNN_ADA_LAYER_NORM = 5
} cudnnBackendNormMode_t;

/** In inference, batch norm is given its statistics. */
typedef enum { CUDNN_NORM_FWD_INFERENCE = 0, CUDNN_NORM_FWD_TRAINING = 1 } cudnnBackendNormFwdPhase_t;

/** There is only one. */
typedef enum { CUDNN_GENSTATS_SUM_SQSUM = 0 } cudnnGenStatsMode_t;

/** Bernoulli gives 1 or 0. */
typedef enum {
  CUDNN_RNG_DISTRIBUTION_BERNOULLI = 0,
  CUDNN_RNG_DISTRIBUTION_UNIFORM = 1,
  CUDNN_RNG_DISTRIBUTION_NORMAL = 2
} cudnnRngDistribution_t;

/** Layouts that strides cannot describe. TierDNN declines all but the first. */
typedef enum {
  CUDNN_TENSOR_REORDERING_NONE = 0,
  CUDNN_TENSOR_REORDERING_INT8x32 = 1,
  CUDNN_TENSOR_REORDERING_F16x16 = 2,
  CUDNN_TENSOR_REORDERING_F8_128x4 = 3
} cudnnBackendTensorReordering_t;

/** For a node that TierDNN declines. */
typedef enum {
  CUDNN_BN_FINALIZE_STATISTICS_TRAINING = 0,
  CUDNN_BN_FINALIZE_STATISTICS_INFERENCE = 1
} cudnnBnFinalizeStatsMode_t;

/** The same. */
typedef enum { CUDNN_SIGNAL_SET = 0, CUDNN_SIGNAL_WAIT = 1 } cudnnSignalMode_t;

/** The same. */
typedef enum {
  CUDNN_MOE_GROUPED_MATMUL_MODE_NONE = 0,
  CUDNN_MOE_GROUPED_MATMUL_MODE_GATHER = 1,
  CUDNN_MOE_GROUPED_MATMUL_MODE_SCATTER = 2
} cudnnMoeGroupedMatmulMode_t;

#endif
