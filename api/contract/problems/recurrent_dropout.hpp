/// @file
/// Dropout between a recurrent network's layers, for all three tiers.
#pragma once

#include "api/contract/philox.hpp"
#include "api/contract/problems/recurrent.hpp"

namespace tierdnn::math {

/// The mask on one layer's input. It is never stored: the backward pass draws it again from the same state.
class LayerMask {
 public:
  LayerMask(const RecurrentProblem& p, const DropoutState* draw, int layer)
      : draw_(layer > 0 && p.dropout.rate > 0 ? draw : nullptr),
        threshold_(p.dropout.threshold()),
        scale_(p.dropout.scale()),
        layer_(layer),
        layers_(p.net.layers),
        N_(p.batch.N),
        width_(p.net.outputs()) {}

  explicit operator bool() const { return draw_ != nullptr; }

  /// The step is the index's highest digit, so more padding leaves the mask as it is.
  template <class Real>
  R123_CUDA_DEVICE Real operator()(int t, int n, int j, Real value) const {
    if (draw_ == nullptr) return value;
    const std::int64_t i = ((std::int64_t{t} * N_ + n) * layers_ + layer_) * width_ + j;
    const bool kept = draw_mask_byte(*draw_, i / 8, threshold_) >> i % 8 & 1;
    return kept ? static_cast<Real>(scale_) * value : 0;
  }

 private:
  const DropoutState* draw_;
  unsigned threshold_;
  double scale_;
  int layer_, layers_, N_, width_;
};

}  // namespace tierdnn::math
