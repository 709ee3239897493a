/// @file
/// Problem lines for the operations with one input and one output.
#include <algorithm>

#include "tools/problems/operations.hpp"

namespace tierdnn::tools {

cudnnActivationDescriptor_t activation_descriptor(Trial& t, cudnnActivationMode_t mode, const std::string& prefix) {
  const double coef = t.line.number(prefix + "coef", 0);
  const auto nan = t.line.flag(prefix + "propagate") ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN;
  cudnnActivationDescriptor_t desc = NEW_DESCRIPTOR(t, Activation);
  CALL(t.library, cudnnSetActivationDescriptor, desc, mode, nan, coef);
  if (mode == CUDNN_ACTIVATION_SWISH) CALL(t.library, cudnnSetActivationDescriptorSwishBeta, desc, coef);
  return desc;
}

cudnnActivationDescriptor_t activation_descriptor(Trial& t, const char* key, const char* fallback) {
  return activation_descriptor(t, t.line.choice<cudnnActivationMode_t>(key, activation_names, fallback), "");
}

namespace {

Work activation(Trial& t) {
  cudnnActivationDescriptor_t f = activation_descriptor(t, "mode");
  const auto forward = [=, &t](const void* alpha, Argument x, const void* beta, Argument y) {
    CALL(t.library, cudnnActivationForward, t.handle, f, alpha, x.desc, x.data, beta, y.desc, y.data);
  };
  const auto backward = [=, &t](const void* alpha, Argument y, Argument dy, Argument x, const void* beta, Argument dx) {
    CALL(t.library, cudnnActivationBackward, t.handle, f, alpha, y.desc, y.data, dy.desc, dy.data, x.desc, x.data, beta,
         dx.desc, dx.data);
  };
  const Dims dims = t.line.integers("x");
  return forward_or_backward(t, {"activation", dims, dims, forward, backward, true});
}

Work softmax(Trial& t) {
  const auto algo = t.line.choice<cudnnSoftmaxAlgorithm_t>("algo", {"fast", "accurate", "log"}, "accurate");
  const auto mode = t.line.choice<cudnnSoftmaxMode_t>("over", {"instance", "channel"}, "channel");
  const auto forward = [=, &t](const void* alpha, Argument x, const void* beta, Argument y) {
    CALL(t.library, cudnnSoftmaxForward, t.handle, algo, mode, alpha, x.desc, x.data, beta, y.desc, y.data);
  };
  const auto backward = [=, &t](const void* alpha, Argument y, Argument dy, Argument, const void* beta, Argument dx) {
    CALL(t.library, cudnnSoftmaxBackward, t.handle, algo, mode, alpha, y.desc, y.data, dy.desc, dy.data, beta, dx.desc,
         dx.data);
  };
  const Dims dims = t.line.integers("x");
  return forward_or_backward(t, {"softmax", dims, dims, forward, backward, true, LayerCalls::Needs::y});
}

Work pooling(Trial& t) {
  const Dims x_dims = t.line.integers("x");
  const std::size_t rank = spatial_rank(x_dims);
  const Dims window = t.line.integers("r", rank), pad = t.line.integers("pad", rank, 0),
             stride = t.line.integers("stride", rank, 1);
  const auto mode = t.line.choice<cudnnPoolingMode_t>("mode", {"max", "mean_padded", "mean", "max_deterministic"});
  cudnnPoolingDescriptor_t pool = NEW_DESCRIPTOR(t, Pooling);
  CALL(t.library, cudnnSetPoolingNdDescriptor, pool, mode, nan_option(t), static_cast<int>(rank), window.data(),
       pad.data(), stride.data());

  Dims y_dims = x_dims;
  if (t.line.has("to")) {
    std::ranges::copy(t.line.integers("to", rank), y_dims.begin() + 2);
  } else {
    CALL(t.library, cudnnGetPoolingNdForwardOutputDim, pool, t.describe(t.arrange("x", x_dims, {})),
         static_cast<int>(y_dims.size()), y_dims.data());
    for (std::size_t axis = 0; axis < rank && t.line.flag("ceil"); ++axis) {
      if ((x_dims[axis + 2] + 2 * pad[axis] - window[axis]) % stride[axis] != 0) ++y_dims[axis + 2];
    }
  }

  const auto forward = [=, &t](const void* alpha, Argument x, const void* beta, Argument y) {
    CALL(t.library, cudnnPoolingForward, t.handle, pool, alpha, x.desc, x.data, beta, y.desc, y.data);
  };
  const auto backward = [=, &t](const void* alpha, Argument y, Argument dy, Argument x, const void* beta, Argument dx) {
    CALL(t.library, cudnnPoolingBackward, t.handle, pool, alpha, y.desc, y.data, dy.desc, dy.data, x.desc, x.data, beta,
         dx.desc, dx.data);
  };
  const bool is_max = mode == CUDNN_POOLING_MAX || mode == CUDNN_POOLING_MAX_DETERMINISTIC;
  const auto needs = is_max ? LayerCalls::Needs::x : LayerCalls::Needs::neither;
  Work work = forward_or_backward(t, {"pooling", x_dims, y_dims, forward, backward, false, needs});
  work.window_cells = static_cast<double>(count_of(y_dims));
  for (std::size_t axis = 0; axis < rank; ++axis) work.window_cells *= std::min(window[axis], x_dims[axis + 2]);
  return work;
}

}  // namespace

Lines activation_lines() { return {{"activation", activation}}; }
Lines softmax_lines() { return {{"softmax", softmax}}; }
Lines pooling_lines() { return {{"pooling", pooling}}; }

}  // namespace tierdnn::tools
