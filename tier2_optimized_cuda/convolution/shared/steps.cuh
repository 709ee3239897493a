/// @file
/// A rung as one function that lists its steps. A rehearsal of it gives the workspace and the cost.
#pragma once

#include "api/contract/workspace.hpp"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/convolution/indexing.cuh"
#include "tier2_optimized_cuda/convolution/shared/cost.hpp"
#include "tier2_optimized_cuda/convolution/shared/task.cuh"

namespace tierdnn::tier2 {

using Steps = Schedule;
inline Costs costs_of(const Schedule& schedule) { return {schedule.context.device.multiprocessors}; }

/// A way to convolve, for all the passes that `applies` accepts.
struct Method {
  Steps rehearse(const Task& task, const Context& context, Steps::Purpose purpose) const {
    Steps steps(context, purpose);
    convolve(task, steps);
    return steps;
  }

  Support (*applies)(const Task&, const Context&);
  void (*convolve)(const Task&, Steps&);
};

inline Support has_classic_epilogue(const FusedConvolution& p) {
  using enum Pointwise::Kind;
  const Pointwise &z = p.epilogue.steps[0], &bias = p.epilogue.steps[1], &last = p.epilogue.steps[2];
  const bool classic = p.epilogue.count == 3 && z.kind == add && z.operand.shape == p.y.shape && bias.kind == add &&
                       bias.scale == 1 && bias.operand.shape[1] == p.conv.K && bias.operand.elements() == p.conv.K &&
                       last.kind == activation;
  if (!classic) return decline("only a residual, a bias and an activation are fused");
  if (p.y.type != p.x.type || z.operand.type != p.x.type || bias.operand.type != p.x.type) {
    return decline("the tensors differ in type");
  }
  if (last.f.mode != CUDNN_ACTIVATION_RELU && last.f.mode != CUDNN_ACTIVATION_IDENTITY) {
    return decline("only ReLU is fused");
  }
  return z.scale != 0 && z.operand.strides != p.y.strides ? decline("z and y differ in layout") : accept;
}

/// Whether the problem can be put as a Task.
template <class Problem>
Support is_task(const Problem& given) {
  const ConvolutionProblem p(given);
  if (p.x.type == CUDNN_DATA_DOUBLE) return decline("it takes no doubles");
  if (p.conv.H.d > 1 || p.conv.R.d > 1 || p.conv.P.d > 1 || p.conv.pad.d > 0) return decline("the images have depth");
  if constexpr (std::is_same_v<Problem, FusedConvolution>) {
    if (const Support support = has_classic_epilogue(given); support.reason_to_decline) return support;
  }
  if (p.w.elements() > 1 << 30) return decline("the filter has more than 2^30 weights");
  return indices_fit_32_bits(p.conv);
}

template <class Problem, const Method& method>
Rung rung_of(RungInfo about, int algorithm) {
  using enum Steps::Purpose;
  about.algorithm = algorithm;
  return make_rung<Problem>(
      about,
      [](const Problem& p, const Context& context) {
        if (const Support support = is_task(p); support.reason_to_decline) return support;
        const Task task(p);
        if (const Support support = method.applies(task, context); support.reason_to_decline) return support;
        return method.rehearse(task, context, find_workspace).workspace_bytes() <= task.workspace_budget()
                   ? accept
                   : decline("its workspace would exceed twice the tensors plus 64 MiB");
      },
      [](const Problem& p, Schedule& schedule) { method.convolve(p, schedule); });
}

/// The values of cuDNN's `algo` that ask for a rung. cuDNN has few for the backward passes, so most rungs share one.
struct Family {
  int forward;
  int backward_data = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, backward_filter = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
};

template <const Method& method>
Rungs rungs_of(RungInfo about, Family family) {
  return {rung_of<ConvolutionForward, method>(about, family.forward),
          rung_of<ConvolutionBackwardData, method>(about, family.backward_data),
          rung_of<ConvolutionBackwardFilter, method>(about, family.backward_filter),
          rung_of<FusedConvolution, method>(about, family.forward)};
}

}  // namespace tierdnn::tier2
