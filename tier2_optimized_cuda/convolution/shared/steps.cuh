/// @file
/// A rung as one function that lists its steps. A rehearsal of it gives the workspace and the cost.
#pragma once

#include "api/contract/workspace.hpp"
#include "simt/overlap.cuh"
#include "tier2_optimized_cuda/convolution/indexing.cuh"
#include "tier2_optimized_cuda/convolution/shared/cost.hpp"
#include "tier2_optimized_cuda/convolution/shared/task.cuh"

namespace tierdnn::tier2 {

// [steps]
class Steps {
 public:
  enum class Purpose { run, find_workspace, find_cost };

  Steps(const Context& context, Purpose purpose)
      : context(context),
        costs{context.device.multiprocessors},
        purpose_(purpose),
        cutter_(purpose == Purpose::run ? context.workspace : nullptr) {}

  /// An array in the workspace. In a rehearsal it is only an aligned address.
  template <class T>
  T* take(std::int64_t count) {
    alignas(16) static std::byte nowhere[16];
    T* array = cutter_.take<T>(count);
    return array ? array : reinterpret_cast<T*>(nowhere);
  }

  template <class Launch>
  void add(double microseconds, const Launch& launch) {
    cost += microseconds;
    if (purpose_ == Purpose::run) launch();
  }

  /// A size query has no pointers, and must allow for the worst. A cost assumes the usual.
  bool may_be_misaligned(const Image& image) const { return !image.data && purpose_ == Purpose::find_workspace; }
  std::size_t workspace_bytes() const { return cutter_.used(); }

  const Context& context;
  const Costs costs;
  double cost = 0;

 private:
  Purpose purpose_;
  WorkspaceCutter cutter_;
};
// [steps]

/// A way to convolve, for all the passes that `applies` accepts.
struct Method {
  Steps rehearse(const Task& task, const Context& context, Steps::Purpose purpose) const {
    Steps steps(context, purpose);
    convolve(task, steps);
    return steps;
  }

  Verdict (*applies)(const Task&, const Context&);
  void (*convolve)(const Task&, Steps&);
  bool steady = true;  ///< As in About. Planning takes a microsecond or more, which a repeated call is spared.
};

/// Whether the problem can be put as a Task.
template <class Problem>
Verdict is_task(const Problem& p) {
  if (p.x.type == CUDNN_DATA_DOUBLE) return decline("it takes no doubles");
  if (p.conv.H.d > 1 || p.conv.R.d > 1 || p.conv.P.d > 1 || p.conv.pad.d > 0) return decline("the images have depth");
  if constexpr (std::is_same_v<Problem, FusedConvolution>) {
    if (p.f.mode != CUDNN_ACTIVATION_RELU && p.f.mode != CUDNN_ACTIVATION_IDENTITY) {
      return decline("only ReLU is fused");
    }
    if (p.z_scale != 0 && p.z.strides != p.y.strides) return decline("z and y differ in layout");
  }
  if (p.w.elements() > 1 << 30) return decline("the filter has more than 2^30 weights");
  return indices_fit_32_bits(p.conv);
}

template <class Problem, const Method& method>
Rung<Problem> rung_of(About about, int algorithm) {
  using enum Steps::Purpose;
  about.algorithm = algorithm, about.steady = method.steady;
  return {
      .about = about,
      .applies =
          [](const Problem& p, const Context& context) {
            if (const Verdict verdict = is_task(p); verdict.reason_to_decline) return verdict;
            const Task task(p);
            if (const Verdict verdict = method.applies(task, context); verdict.reason_to_decline) return verdict;
            return method.rehearse(task, context, find_workspace).workspace_bytes() <= task.workspace_budget()
                       ? accept
                       : decline("its workspace would exceed twice the tensors plus 64 MiB");
          },
      .run =
          [](const Problem& p, const Context& context) {
            Steps steps(context, run);
            method.convolve(p, steps);
          },
      .workspace = [](const Problem& p,
                      const Context& context) { return method.rehearse(p, context, find_workspace).workspace_bytes(); },
      .cost = [](const Problem& p, const Context& context) { return method.rehearse(p, context, find_cost).cost; }};
}

/// The values of cuDNN's `algo` that ask for a rung. cuDNN has few for the backward passes, so most rungs share one.
struct Family {
  int forward;
  int backward_data = CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, backward_filter = CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1;
};

template <const Method& method>
Rungs rungs_of(About about, Family family) {
  return {rung_of<ConvolutionForward, method>(about, family.forward),
          rung_of<ConvolutionBackwardData, method>(about, family.backward_data),
          rung_of<ConvolutionBackwardFilter, method>(about, family.backward_filter),
          rung_of<FusedConvolution, method>(about, family.forward)};
}

}  // namespace tierdnn::tier2
