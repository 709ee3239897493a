/// @file
/// The CTC loss.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// The CTC loss's options.
struct Ctc {
  int blank = 0;               ///< The class that spells nothing.
  bool probabilities = false;  ///< Whether x holds probabilities. Otherwise its softmax is part of the loss.
};

/// Each sequence's negative log likelihood and, unless dx is `{}`, the gradient of their sum.
///
/// x is frames x sequences x classes, and `labels` is sequences x the longest target. The labels and the lengths are
/// contiguous int32, and the costs are contiguous and of the Wide type. An impossible target costs infinity, and one
/// with a label or a length that is out of range NaN.
inline void ctc_loss(const Handle& handle, const Input& x, const Input& labels, const Input& label_lengths,
                     const Input& input_lengths, const Output& costs, const Output& dx = {}, const Ctc& options = {}) {
  if (x.shape.rank() != 3 || labels.shape.rank() != 2) {
    detail::refuse("x is " + to_string(x.shape) + " and labels is " + to_string(labels.shape) +
                   ", but they must have three axes and two");
  }
  const int sequences = x.shape[1], longest = labels.shape[1];
  detail::require_packed(labels, "labels", CUDNN_DATA_INT32, {sequences, longest});
  detail::require_packed(label_lengths, "label_lengths", CUDNN_DATA_INT32, {sequences});
  detail::require_packed(input_lengths, "input_lengths", CUDNN_DATA_INT32, {sequences});
  detail::require_packed(costs, "costs", detail::wide_type(x.type), {sequences});

  const TensorDescriptor x_desc(x), dx_desc(dx);
  const auto integers = [](const Input& tensor) { return static_cast<const int*>(tensor.data); };
  std::size_t bytes = 0;
  check(tierdnnGetCTCLossWorkspaceSize(handle, x_desc, longest, dx ? dx_desc.get() : nullptr, &bytes));
  check(tierdnnCTCLoss(handle, options.probabilities ? CUDNN_LOSS_NORMALIZATION_NONE : CUDNN_LOSS_NORMALIZATION_SOFTMAX,
                       options.blank, x_desc, x.data, longest, integers(labels), integers(label_lengths),
                       integers(input_lengths), handle.workspace(bytes), bytes, costs.writable(), dx_desc,
                       dx.writable()));
}

}  // namespace v0
}  // namespace tierdnn
