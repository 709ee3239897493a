/// @file
/// What problem lines and drawings call each pointwise function.
#pragma once

#include <array>

#include "api/include/cudnn/graph_modes.h"

namespace tierdnn {

struct PointwiseMode {
  cudnnPointwiseMode_t mode;
  const char* name;
  int operands;
};

inline constexpr auto pointwise_modes = std::to_array<PointwiseMode>({
    {CUDNN_POINTWISE_ADD, "add", 2},
    {CUDNN_POINTWISE_SUB, "sub", 2},
    {CUDNN_POINTWISE_MUL, "mul", 2},
    {CUDNN_POINTWISE_DIV, "div", 2},
    {CUDNN_POINTWISE_MIN, "min", 2},
    {CUDNN_POINTWISE_MAX, "max", 2},
    {CUDNN_POINTWISE_MOD, "mod", 2},
    {CUDNN_POINTWISE_POW, "pow", 2},
    {CUDNN_POINTWISE_ATAN2, "atan2", 2},
    {CUDNN_POINTWISE_ADD_SQUARE, "add_square", 2},
    {CUDNN_POINTWISE_IDENTITY, "identity", 1},
    {CUDNN_POINTWISE_ABS, "abs", 1},
    {CUDNN_POINTWISE_NEG, "neg", 1},
    {CUDNN_POINTWISE_CEIL, "ceil", 1},
    {CUDNN_POINTWISE_FLOOR, "floor", 1},
    {CUDNN_POINTWISE_EXP, "exp", 1},
    {CUDNN_POINTWISE_LOG, "log", 1},
    {CUDNN_POINTWISE_SQRT, "sqrt", 1},
    {CUDNN_POINTWISE_RSQRT, "rsqrt", 1},
    {CUDNN_POINTWISE_RECIPROCAL, "reciprocal", 1},
    {CUDNN_POINTWISE_SIN, "sin", 1},
    {CUDNN_POINTWISE_COS, "cos", 1},
    {CUDNN_POINTWISE_TAN, "tan", 1},
    {CUDNN_POINTWISE_ERF, "erf", 1},
    {CUDNN_POINTWISE_RELU_FWD, "relu", 1},
    {CUDNN_POINTWISE_TANH_FWD, "tanh", 1},
    {CUDNN_POINTWISE_SIGMOID_FWD, "sigmoid", 1},
    {CUDNN_POINTWISE_ELU_FWD, "elu", 1},
    {CUDNN_POINTWISE_GELU_FWD, "gelu", 1},
    {CUDNN_POINTWISE_SOFTPLUS_FWD, "softplus", 1},
    {CUDNN_POINTWISE_SWISH_FWD, "swish", 1},
    {CUDNN_POINTWISE_GELU_APPROX_TANH_FWD, "gelu_tanh", 1},
    {CUDNN_POINTWISE_RELU_BWD, "drelu", 2},
    {CUDNN_POINTWISE_TANH_BWD, "dtanh", 2},
    {CUDNN_POINTWISE_SIGMOID_BWD, "dsigmoid", 2},
    {CUDNN_POINTWISE_ELU_BWD, "delu", 2},
    {CUDNN_POINTWISE_GELU_BWD, "dgelu", 2},
    {CUDNN_POINTWISE_SOFTPLUS_BWD, "dsoftplus", 2},
    {CUDNN_POINTWISE_SWISH_BWD, "dswish", 2},
    {CUDNN_POINTWISE_GELU_APPROX_TANH_BWD, "dgelu_tanh", 2},
    {CUDNN_POINTWISE_CMP_EQ, "eq", 2},
    {CUDNN_POINTWISE_CMP_NEQ, "ne", 2},
    {CUDNN_POINTWISE_CMP_GT, "gt", 2},
    {CUDNN_POINTWISE_CMP_GE, "ge", 2},
    {CUDNN_POINTWISE_CMP_LT, "lt", 2},
    {CUDNN_POINTWISE_CMP_LE, "le", 2},
    {CUDNN_POINTWISE_LOGICAL_AND, "and", 2},
    {CUDNN_POINTWISE_LOGICAL_OR, "or", 2},
    {CUDNN_POINTWISE_LOGICAL_NOT, "not", 1},
    {CUDNN_POINTWISE_GEN_INDEX, "index", 0},
    {CUDNN_POINTWISE_BINARY_SELECT, "select", 3},
});

/// Null if there is no such mode.
constexpr const PointwiseMode* find_pointwise_mode(int mode) {
  for (const PointwiseMode& known : pointwise_modes) {
    if (known.mode == mode) return &known;
  }
  return nullptr;
}

constexpr bool is_gradient(cudnnPointwiseMode_t mode) { return mode / 100 == 2; }
constexpr bool gives_truth(cudnnPointwiseMode_t mode) { return mode / 100 == 3 || mode / 100 == 4; }

}  // namespace tierdnn
