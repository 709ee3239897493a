/// @file
/// The operations that a problem line can name. Each reads its options, makes its arguments and returns its call.
#pragma once

#include "tools/problems/trial.hpp"

namespace tierdnn::tools {

/// Runs the operation that the trial's line names.
Work set_up(Trial& trial);

/// Each primitive defines `Lines <primitive>_lines()`: the first word of each of its lines, and what sets that up.
using Lines = std::map<std::string, Work (*)(Trial&)>;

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
cudnnMathType_t math_type(const Trial& t);
/// TF32 keeps 10 of float's 23 fraction bits in both factors. 0 if the line does not allow it.
double tf32_tolerance(const Trial& t);

/// In the order of cudnnActivationMode_t.
inline const std::vector<std::string> activation_names{"sigmoid",  "relu",  "tanh", "clipped",  "elu",
                                                       "identity", "swish", "gelu", "gelu_tanh"};
/// Its options' keys start with `prefix`.
cudnnActivationDescriptor_t activation_descriptor(Trial& t, cudnnActivationMode_t mode, const std::string& prefix);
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
