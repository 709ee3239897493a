/// @file
/// Layer normalisation, as the tiers see it. RMS normalisation is the same with the mean taken to be 0.
#pragma once

#include "api/contract/views.hpp"

namespace tierdnn {

// [problem]
/// y = (x - mean) * inverse_std * weight + bias, where a row of x has one mean and one inverse_std.
///
/// Tensors have any strides, and one that is left out has rank 0 and no data. A parameter or its gradient has a row's
/// shape, and x's type or the wide one. The statistics are packed, of the wide type, one for each row.
struct LayerNorm {
  constexpr int first_axis() const { return x.shape.rank - axes; }
  constexpr std::int64_t width() const { return x.shape.elements(first_axis()); }
  constexpr std::int64_t rows() const { return x.elements() / width(); }

  bool centred = true;  ///< False for RMS normalisation, which has no `mean` either.
  int axes = 1;         ///< How many of x's last axes make up a row.
  Tensor x;
  Tensor weight;             ///< Optional.
  Tensor mean, inverse_std;  ///< Optional results of the forward pass, which the backward pass needs.

  bool operator==(const LayerNorm&) const = default;
};

struct LayerNormForward : LayerNorm {
  static constexpr const char* operation = "layer_norm_forward";
  double epsilon = 0;
  Tensor bias;  ///< Optional.
  Tensor y;

  bool operator==(const LayerNormForward&) const = default;
};

struct LayerNormBackward : LayerNorm {
  static constexpr const char* operation = "layer_norm_backward";
  Tensor dy, dx;
  Tensor dweight, dbias;  ///< Each is optional.

  bool operator==(const LayerNormBackward&) const = default;
};
// [problem]

/// A parameter or its gradient, beside data of type T.
template <class T>
class ParameterView {
 public:
  constexpr ParameterView(const Tensor& tensor)
      : narrow_(tensor), wide_(tensor), is_wide_(tensor.type == wide_type(tensor.type)) {}

  constexpr Accumulator<T> value_or(std::int64_t i, Accumulator<T> absent) const {
    if (!wide_) return absent;
    return is_wide_ ? wide_[i] : widen(narrow_[i]);
  }

  /// Does nothing if the tensor was left out.
  constexpr void store(std::int64_t i, double value) const {
    if (wide_ && is_wide_) wide_[i] = narrow<Accumulator<T>>(value);
    if (wide_ && !is_wide_) narrow_[i] = narrow<T>(value);
  }

 private:
  FlatView<T> narrow_;
  FlatView<Accumulator<T>> wide_;
  bool is_wide_;
};

}  // namespace tierdnn
