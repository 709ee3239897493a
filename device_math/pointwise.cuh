/// @file
/// A graph's pointwise functions, for the kernels of tiers 1 and 2. `Real` is float or double.
#pragma once

#include "api/contract/problems/pointwise.hpp"
#include "device_math/activation.cuh"

namespace tierdnn::math {

/// A step's coefficients, rounded on the host.
template <class Real>
struct Coefficients {
  Coefficients(const ChainStep& step = {})
      : coef(static_cast<Real>(step.coef)),
        low(static_cast<Real>(step.low)),
        high(static_cast<Real>(step.high)),
        propagate_nan(step.propagate_nan) {}

  Real coef, low, high;
  bool propagate_nan;
};

/// The functions that take an instruction or two.
template <class Real>
__device__ Real cheap_function(cudnnPointwiseMode_t mode, const Coefficients<Real>& f, Real x, Real b, Real t) {
  const bool keeps_nan = f.propagate_nan && (isnan(x) || isnan(b));
  switch (mode) {
    case CUDNN_POINTWISE_ADD: return x + b;
    case CUDNN_POINTWISE_SUB: return x - b;
    case CUDNN_POINTWISE_MUL: return x * b;
    case CUDNN_POINTWISE_MIN: return keeps_nan ? x + b : fmin(x, b);
    case CUDNN_POINTWISE_MAX: return keeps_nan ? x + b : fmax(x, b);
    case CUDNN_POINTWISE_ADD_SQUARE: return x + b * b;
    case CUDNN_POINTWISE_ABS: return fabs(x);
    case CUDNN_POINTWISE_NEG: return -x;
    case CUDNN_POINTWISE_RELU_FWD: {  // Without a branch. fmin drops a NaN.
      const Real leak = f.coef == 0 ? 0 : f.coef * fmin(x - f.low, Real{0});
      const Real y = x > f.low ? fmin(x, f.high) : f.low + leak;
      return f.propagate_nan && isnan(x) ? x : y;
    }
    case CUDNN_POINTWISE_RELU_BWD:
      if (x > f.low) return x < f.high ? b : 0;
      return f.coef == 0 ? 0 : b * f.coef;
    case CUDNN_POINTWISE_CMP_EQ: return x == b;
    case CUDNN_POINTWISE_CMP_NEQ: return x != b;
    case CUDNN_POINTWISE_CMP_GT: return x > b;
    case CUDNN_POINTWISE_CMP_GE: return x >= b;
    case CUDNN_POINTWISE_CMP_LT: return x < b;
    case CUDNN_POINTWISE_CMP_LE: return x <= b;
    case CUDNN_POINTWISE_LOGICAL_AND: return x != 0 && b != 0;
    case CUDNN_POINTWISE_LOGICAL_OR: return x != 0 || b != 0;
    case CUDNN_POINTWISE_LOGICAL_NOT: return x == 0;
    case CUDNN_POINTWISE_BINARY_SELECT: return t != 0 ? x : b;
    default: return x;
  }
}

template <class Real>
__device__ Real any_function(cudnnPointwiseMode_t mode, const Coefficients<Real>& f, Real x, Real b, Real t) {
  const auto classic = [&](cudnnActivationMode_t which) { return activate({which, true, f.coef}, x); };
  const auto gradient = [&](cudnnActivationMode_t which) {
    return activation_gradient({which, true, f.coef}, x, classic(which), b);
  };
  switch (mode) {
    case CUDNN_POINTWISE_DIV: return x / b;
    case CUDNN_POINTWISE_MOD: return fmod(x, b);
    case CUDNN_POINTWISE_POW: return pow(x, b);
    case CUDNN_POINTWISE_ATAN2: return atan2(x, b);
    case CUDNN_POINTWISE_CEIL: return ceil(x);
    case CUDNN_POINTWISE_FLOOR: return floor(x);
    case CUDNN_POINTWISE_EXP: return exp(x);
    case CUDNN_POINTWISE_LOG: return log(x);
    case CUDNN_POINTWISE_SQRT: return sqrt(x);
    case CUDNN_POINTWISE_RSQRT: return 1 / sqrt(x);
    case CUDNN_POINTWISE_RECIPROCAL: return 1 / x;
    case CUDNN_POINTWISE_SIN: return sin(x);
    case CUDNN_POINTWISE_COS: return cos(x);
    case CUDNN_POINTWISE_TAN: return tan(x);
    case CUDNN_POINTWISE_ERF: return erf(x);

    case CUDNN_POINTWISE_TANH_FWD: return tanh(x);
    case CUDNN_POINTWISE_SIGMOID_FWD: return sigmoid(x);
    case CUDNN_POINTWISE_ELU_FWD: return classic(CUDNN_ACTIVATION_ELU);
    case CUDNN_POINTWISE_GELU_FWD: return classic(TIERDNN_ACTIVATION_GELU);
    case CUDNN_POINTWISE_GELU_APPROX_TANH_FWD: return classic(TIERDNN_ACTIVATION_GELU_TANH);
    case CUDNN_POINTWISE_SWISH_FWD: return classic(CUDNN_ACTIVATION_SWISH);
    case CUDNN_POINTWISE_SOFTPLUS_FWD: return (fmax(f.coef * x, Real{0}) + log1p(exp(-fabs(f.coef * x)))) / f.coef;

    case CUDNN_POINTWISE_TANH_BWD: return gradient(CUDNN_ACTIVATION_TANH);
    case CUDNN_POINTWISE_SIGMOID_BWD: return gradient(CUDNN_ACTIVATION_SIGMOID);
    case CUDNN_POINTWISE_ELU_BWD: return x > 0 ? b : b * f.coef * exp(x);
    case CUDNN_POINTWISE_GELU_BWD: return gradient(TIERDNN_ACTIVATION_GELU);
    case CUDNN_POINTWISE_GELU_APPROX_TANH_BWD: return gradient(TIERDNN_ACTIVATION_GELU_TANH);
    case CUDNN_POINTWISE_SWISH_BWD: return gradient(CUDNN_ACTIVATION_SWISH);
    case CUDNN_POINTWISE_SOFTPLUS_BWD: return b * sigmoid(f.coef * x);
    default: return cheap_function(mode, f, x, b, t);
  }
}

/// with_any_type() for a kernel: calls `body` with a value of the type that `type` names.
template <class Body>
__device__ void with_value_of(cudnnDataType_t type, const Body& body) {
  switch (type) {
    case CUDNN_DATA_DOUBLE: body(double{}); break;
    case CUDNN_DATA_HALF: body(Half{}); break;
    case CUDNN_DATA_BFLOAT16: body(BFloat16{}); break;
    case CUDNN_DATA_INT8: body(std::int8_t{}); break;
    case CUDNN_DATA_UINT8: body(std::uint8_t{}); break;
    case CUDNN_DATA_INT32: body(std::int32_t{}); break;
    default: body(float{});
  }
}

}  // namespace tierdnn::math
