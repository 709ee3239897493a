/// @file
/// A graph's pointwise functions, by their definitions.
#include "api/contract/problems/pointwise.hpp"

#include "api/contract/random_values.hpp"
#include "tier0_cpu_reference/activation_formulas.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

double function_of(const ChainStep& f, double x, double b, double t) {
  const auto classic = [&](cudnnActivationMode_t mode) { return activate({mode, true, f.coef}, x); };
  const auto gradient = [&](cudnnActivationMode_t mode) {
    return activation_gradient({mode, true, f.coef}, x, classic(mode), b);
  };
  const bool keeps_nan = f.propagate_nan && (std::isnan(x) || std::isnan(b));
  switch (f.mode) {
    case CUDNN_POINTWISE_ADD: return x + b;
    case CUDNN_POINTWISE_SUB: return x - b;
    case CUDNN_POINTWISE_MUL: return x * b;
    case CUDNN_POINTWISE_DIV: return x / b;
    case CUDNN_POINTWISE_MIN: return keeps_nan ? x + b : std::fmin(x, b);
    case CUDNN_POINTWISE_MAX: return keeps_nan ? x + b : std::fmax(x, b);
    case CUDNN_POINTWISE_MOD: return std::fmod(x, b);
    case CUDNN_POINTWISE_POW: return std::pow(x, b);
    case CUDNN_POINTWISE_ATAN2: return std::atan2(x, b);
    case CUDNN_POINTWISE_ADD_SQUARE: return x + b * b;

    case CUDNN_POINTWISE_ABS: return std::abs(x);
    case CUDNN_POINTWISE_NEG: return -x;
    case CUDNN_POINTWISE_CEIL: return std::ceil(x);
    case CUDNN_POINTWISE_FLOOR: return std::floor(x);
    case CUDNN_POINTWISE_EXP: return std::exp(x);
    case CUDNN_POINTWISE_LOG: return std::log(x);
    case CUDNN_POINTWISE_SQRT: return std::sqrt(x);
    case CUDNN_POINTWISE_RSQRT: return 1 / std::sqrt(x);
    case CUDNN_POINTWISE_RECIPROCAL: return 1 / x;
    case CUDNN_POINTWISE_SIN: return std::sin(x);
    case CUDNN_POINTWISE_COS: return std::cos(x);
    case CUDNN_POINTWISE_TAN: return std::tan(x);
    case CUDNN_POINTWISE_ERF: return std::erf(x);

    case CUDNN_POINTWISE_RELU_FWD:
      if (std::isnan(x)) return f.propagate_nan ? x : f.low;
      if (x > f.low) return std::fmin(x, f.high);
      return f.coef == 0 ? f.low : f.low + f.coef * (x - f.low);
    case CUDNN_POINTWISE_TANH_FWD: return std::tanh(x);
    case CUDNN_POINTWISE_SIGMOID_FWD: return sigmoid(x);
    case CUDNN_POINTWISE_ELU_FWD: return classic(CUDNN_ACTIVATION_ELU);
    case CUDNN_POINTWISE_GELU_FWD: return classic(TIERDNN_ACTIVATION_GELU);
    case CUDNN_POINTWISE_GELU_APPROX_TANH_FWD: return classic(TIERDNN_ACTIVATION_GELU_TANH);
    case CUDNN_POINTWISE_SWISH_FWD: return classic(CUDNN_ACTIVATION_SWISH);
    case CUDNN_POINTWISE_SOFTPLUS_FWD:  // log(1 + exp(beta x)) / beta, in a form that cannot overflow.
      return (std::fmax(f.coef * x, 0) + std::log1p(std::exp(-std::abs(f.coef * x)))) / f.coef;

    case CUDNN_POINTWISE_RELU_BWD:
      if (x > f.low) return x < f.high ? b : 0;
      return f.coef == 0 ? 0 : b * f.coef;
    case CUDNN_POINTWISE_TANH_BWD: return gradient(CUDNN_ACTIVATION_TANH);
    case CUDNN_POINTWISE_SIGMOID_BWD: return gradient(CUDNN_ACTIVATION_SIGMOID);
    case CUDNN_POINTWISE_ELU_BWD: return x > 0 ? b : b * f.coef * std::exp(x);
    case CUDNN_POINTWISE_GELU_BWD: return gradient(TIERDNN_ACTIVATION_GELU);
    case CUDNN_POINTWISE_GELU_APPROX_TANH_BWD: return gradient(TIERDNN_ACTIVATION_GELU_TANH);
    case CUDNN_POINTWISE_SWISH_BWD: return gradient(CUDNN_ACTIVATION_SWISH);
    case CUDNN_POINTWISE_SOFTPLUS_BWD: return b * sigmoid(f.coef * x);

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

// [chain]
/// One step for element i, given the values so far.
double result_of(const PointwiseChain& p, const ChainStep& step, const double* values, std::int64_t i) {
  if (step.kind == ChainStep::Kind::constant) return step.coef;
  if (step.kind != ChainStep::Kind::function) return math::random_value(step, p.seed.data, p.offset.data, p.y.shape, i);
  if (step.mode != CUDNN_POINTWISE_GEN_INDEX) return function_of(step, values[step.x], values[step.b], values[step.t]);
  const int axis = static_cast<int>(step.coef);
  const std::int64_t index = i / p.y.shape.elements(axis + 1) % p.y.shape[axis];
  return static_cast<double>(index);
}

void run(const PointwiseChain& p, const Context&) {
  std::vector<std::function<double(std::int64_t)>> inputs(p.input_count);
  for (int k = 0; k < p.input_count; ++k) {
    with_any_type(p.inputs[k].type, [&]<class T>() {
      const FlatView<const T> input(p.inputs[k].broadcast_to(p.y.shape));
      inputs[k] = [input](std::int64_t i) -> double { return widen(input[i]); };
    });
  }
  with_any_type(p.y.type, [&]<class Y>() {
    const FlatView<Y> y(p.y);
    for (std::int64_t i = 0; i < p.y.elements(); ++i) {
      double values[PointwiseChain::most_inputs + PointwiseChain::most_steps]{};
      int count = 0;
      for (const auto& input : inputs) values[count++] = input(i);
      for (int s = 0; s < p.step_count; ++s) {
        const double exact = result_of(p, p.steps[s], values, i);
        with_any_type(p.steps[s].type, [&]<class T>() { values[count++] = widen(narrow<T>(exact)); });
      }
      y[i] = narrow<Y>(values[count - 1]);
    }
  });
}
// [chain]

}  // namespace

Rungs pointwise_rungs() { return {reference<PointwiseChain>(run)}; }

}  // namespace tierdnn::tier0
