/// @file
/// The CTC loss, as the tiers see it.
#pragma once

#include <algorithm>

#include "api/contract/views.hpp"

namespace tierdnn {

// [problem]
/// A sequence's cost is minus the logarithm of the probability that its frames spell its target.
///
/// An impossible target costs infinity, and has a gradient of 0. So has every frame past a sequence's length.
/// The labels and lengths may be on a GPU, where nobody has checked them. If any of a sequence's is out of range, its
/// cost and all of its gradient are NaN.
struct CtcLoss {
  static constexpr const char* operation = "ctc_loss";
  constexpr int T() const { return x.shape[0]; }
  constexpr int N() const { return x.shape[1]; }
  constexpr int C() const { return x.shape[2]; }
  constexpr bool has_gradient() const { return dx.shape.rank > 0; }
  constexpr double cost_of(double log_likelihood) const {
    return zero_infinity && log_likelihood == -std::numeric_limits<double>::infinity() ? 0 : 0 - log_likelihood;
  }

  bool softmax = true;        ///< Whether x holds logits. Otherwise it holds probabilities.
  int blank = 0;              ///< The class that spells nothing.
  int longest = 0;            ///< No target has more labels.
  bool concatenated = false;  ///< Whether each target starts where the last ends. Otherwise they start `longest` apart.
  bool zero_infinity = false;  ///< Whether an impossible target costs 0 instead, as it does in cuDNN.

  Tensor x;                             ///< Frames x sequences x classes, with any strides.
  Tensor labels;                        ///< Packed int32. Their number is in `label_lengths`, whatever the shape says.
  Tensor label_lengths, input_lengths;  ///< Packed int32, one for each sequence.
  Tensor costs;                         ///< Packed and of the wide type, one for each sequence.
  Tensor dx;                            ///< The gradient of the costs' sum. It has rank 0 if it is not wanted.

  bool operator==(const CtcLoss&) const = default;
};
// [problem]

// [sequence]
/// One sequence. Its target is spelt out in states: a blank, the first label, a blank, and so on to a last blank.
struct CtcSequence {
  constexpr int states() const { return 2 * length + 1; }
  constexpr int class_of(int s) const { return s % 2 == 0 ? blank : labels[s / 2]; }
  /// Whether a path may jump between states s - 2 and s. Only a blank can be left out, and not one between equal
  /// labels.
  constexpr bool can_skip_to(int s) const { return s >= 2 && s < states() && class_of(s) != class_of(s - 2); }

  const int* labels;
  int length, frames, blank;
  bool is_valid;
};
// [sequence]

constexpr bool lengths_fit(const CtcLoss& p, int labels, int frames) {
  return labels >= 0 && labels <= p.longest && frames >= 0 && frames <= p.T();
}

constexpr bool is_label(const CtcLoss& p, int label) { return label >= 0 && label < p.C() && label != p.blank; }

/// One that is not valid has all the frames and no labels.
constexpr CtcSequence sequence_of(const CtcLoss& p, int n) {
  const auto* lengths = static_cast<const int*>(p.label_lengths.data);
  const int frames = static_cast<const int*>(p.input_lengths.data)[n];
  const int* labels = static_cast<const int*>(p.labels.data);
  for (int earlier = 0; earlier < n; ++earlier) labels += p.concatenated ? std::max(lengths[earlier], 0) : p.longest;

  bool is_valid = lengths_fit(p, lengths[n], frames);
  for (int j = 0; is_valid && j < lengths[n]; ++j) is_valid = is_label(p, labels[j]);
  return {labels, is_valid ? lengths[n] : 0, is_valid ? frames : p.T(), p.blank, is_valid};
}

}  // namespace tierdnn
