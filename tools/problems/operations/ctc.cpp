/// @file
/// The problem line for the CTC loss.
#include <algorithm>
#include <random>

#include "tools/common/bad_input.hpp"
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

struct CtcTargets {
  const int *labels, *label_lengths, *input_lengths;
};

const int* integer_input(Trial& t, const char* name, const Values& values) {
  const Trial::Options options{.data = "whole", .layout = "nchw", .type = CUDNN_DATA_INT32};
  const Argument argument = t.input(name, {static_cast<int>(values.size())}, options);
  t.buffer(name).write(values);
  return static_cast<const int*>(argument.data);
}

/// Falls evenly from the first sequence's to the last one's.
Values falling_lengths(int count, int first, int last) {
  Values lengths(count);
  for (int n = 0; n < count; ++n) {
    const std::int64_t fall = (std::int64_t{first} - last) * n / std::max(count - 1, 1);
    lengths[n] = static_cast<double>(first - fall);
  }
  return lengths;
}

/// Random labels, of which the last target has half as many as the first.
CtcTargets seeded_targets(Trial& t, const Dims& x, int longest, int blank) {
  std::seed_seq seed{x[2], longest};
  std::mt19937 random(seed);
  Values labels(count_of({x[1], std::max(longest, 1)}));
  for (double& label : labels) {
    const auto drawn = static_cast<int>(random() % std::max(x[2] - 1, 1));
    label = drawn < blank ? drawn : drawn + 1;
  }
  return {integer_input(t, "labels", labels),
          integer_input(t, "label_lengths", falling_lengths(x[1], longest, longest / 2)),
          integer_input(t, "input_lengths", falling_lengths(x[1], x[0], t.line.integer("shortest", x[0])))};
}

Work ctc_line(Trial& t) {
  const Dims dims = t.line.integers("x", 3);
  const int longest = t.line.integer("longest"), blank = t.line.integer("blank", 0);
  const bool padded = t.line.flag("padded"), probabilities = t.line.flag("probabilities");
  if (blank != 0 && !padded) reject("blank is {}, but only a call with padded=1 has a choice", blank);
  const auto mode = probabilities ? CUDNN_LOSS_NORMALIZATION_NONE : CUDNN_LOSS_NORMALIZATION_SOFTMAX;

  const Argument x = t.input("x", dims, {.data = probabilities ? "positive" : nullptr});
  const CtcTargets targets = seeded_targets(t, dims, longest, blank);
  void* costs = t.output("costs", {dims[1]}, {.layout = "nchw", .type = t.wide_type}).data;
  const Argument dx = t.line.integer("gradient", 1) != 0 ? t.output("dx", dims) : Argument{};

  constexpr cudnnCTCLossAlgo_t algo = CUDNN_CTC_LOSS_ALGO_DETERMINISTIC;
  cudnnCTCLossDescriptor_t desc = NEW_DESCRIPTOR(t, CTCLoss);
  CALL(t.library, cudnnSetCTCLossDescriptor_v9, desc, t.wide_type, mode, CUDNN_CTC_ZERO_OOB_GRADIENTS, longest);
  const auto plan = [=, &t]() -> Work::Ways {
    std::size_t bytes = 0;
    if (padded) {
      CALL(t.library, tierdnnGetCTCLossWorkspaceSize, t.handle, x.desc, longest, dx.desc, &bytes);
      return {[=, &t, workspace = t.scratch(bytes)] {
        CALL(t.library, tierdnnCTCLoss, t.handle, mode, blank, x.desc, x.data, longest, targets.labels,
             targets.label_lengths, targets.input_lengths, workspace.data, workspace.bytes, costs, dx.desc, dx.data);
      }};
    }
    CALL(t.library, cudnnGetCTCLossWorkspaceSize_v8, t.handle, algo, desc, x.desc, dx.desc, &bytes);
    return {[=, &t, workspace = t.scratch(bytes)] {
      CALL(t.library, cudnnCTCLoss_v8, t.handle, algo, desc, x.desc, x.data, targets.labels, targets.label_lengths,
           targets.input_lengths, costs, dx.desc, dx.data, workspace.bytes, workspace.data);
    }};
  };
  return {"ctc_loss", plan(), 0, 0, plan};
}

}  // namespace

Lines ctc_lines() { return {{"ctc", ctc_line}}; }

}  // namespace tierdnn::tools
