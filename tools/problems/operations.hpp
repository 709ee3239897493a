/// @file
/// The operations that a problem line can name. Each reads its options, makes its arguments and returns its call.
#pragma once

#include "tools/problems/trial.hpp"

namespace tierdnn::tools {

/// Runs the operation that the trial's line names.
Work set_up(Trial& trial);

Work conv_forward(Trial& t);
Work conv_fused(Trial& t);
Work conv_backward_data(Trial& t);
Work conv_backward_filter(Trial& t);
Work conv_backward_bias(Trial& t);
Work im2col(Trial& t);
Work activation(Trial& t);
Work pooling(Trial& t);
Work rnn(Trial& t);
Work softmax(Trial& t);
Work add(Trial& t);
Work binary(Trial& t);
Work reduce(Trial& t);
Work transform(Trial& t);
Work fill(Trial& t);
Work scale(Trial& t);
Work dropout(Trial& t);
Work batch_norm(Trial& t);
Work lrn(Trial& t);
Work divisive_norm(Trial& t);
Work grid(Trial& t);
Work sampler(Trial& t);
Work space_to_batch(Trial& t);
Work batch_to_space(Trial& t);
Work resize(Trial& t);
Work spread(Trial& t);

// What several operations share.

struct Scalars {
  explicit Scalars(Trial& t, const std::string& prefix = "")
      : alpha(t.scalar(t.line.number(prefix + "alpha", 1))), beta(t.scalar(t.line.number(prefix + "beta", 0))) {}
  const void *alpha, *beta;
};

/// Refuses a tensor without 1 to 3 spatial axes.
std::size_t spatial_rank(const Dims& x);
/// 1 x C x 1 ...
Dims per_channel(const Dims& dims);
cudnnNanPropagation_t nan_option(const Trial& t);
cudnnActivationDescriptor_t activation_descriptor(Trial& t, const char* key, const char* fallback = nullptr);

/// The calling pattern of an operation with one input and one output.
struct LayerCalls {
  std::string name;
  Dims x, y;
  std::function<void(const void* alpha, Argument x, const void* beta, Argument y)> forward;
  std::function<void(const void* alpha, Argument y, Argument dy, Argument x, const void* beta, Argument dx)> backward;
  bool works_in_place = false;
  /// The backward pass may be given both x and y, but its result follows from one.
  enum class Needs { x, y, neither } backward_needs = Needs::x;
};

/// The forward pass, or with `backward=1` the backward pass on the forward's result.
Work forward_or_backward(Trial& t, const LayerCalls& layer);

}  // namespace tierdnn::tools
