/// @file
/// Scaled dot-product attention, as the tiers see it.
#pragma once

#include "api/contract/tensor.hpp"

namespace tierdnn {

/// Which key is a query's own, and so the last that it may see.
enum class Causal {
  none,         ///< It sees them all.
  top_left,     ///< The first query lines up with the first key, as in PyTorch.
  bottom_right  ///< A sequence's last query lines up with its last key, as when the keys come from a cache.
};

// [attention]
/// y = dropout(softmax(scale q k^T + bias)) v, in each of B sequences and H heads. The softmax runs over the keys that
/// a query sees. One that sees none, or lies past its sequence's length, gets zeros and a log-sum-exp of -inf.
///
/// Tensors have any strides, and one that is left out has rank 0.
struct Attention {
  constexpr int B() const { return q.shape[0]; }
  constexpr int H() const { return q.shape[1]; }
  constexpr int queries() const { return q.shape[2]; }
  constexpr int keys() const { return k.shape[2]; }
  constexpr int width() const { return q.shape[3]; }
  constexpr int value_width() const { return v.shape[3]; }
  /// How many neighbouring heads of q share one of k and v.
  constexpr int group() const { return H() / k.shape[1]; }

  Tensor q;                           ///< B x H x queries x width, of any float type.
  Tensor k, v;                        ///< B x H / group x keys x width, and the same by value_width. Of q's type.
  Tensor bias;                        ///< Optional. B x H x queries x keys, or 1 for any of them. Of q's type or float.
  Tensor query_lengths, key_lengths;  ///< Optional. B packed int32 each, which are clamped to the tensors' sizes.
  Tensor seed, offset;                ///< With dropout, 8 bytes each. In memory, so that a CUDA graph can vary them.
  double scale = 1;
  Causal causal = Causal::none;
  int window = 0;      ///< With `causal`, a query sees only so many keys, its own included. 0 is all.
  double dropout = 0;  ///< The share of the probabilities that are zeroed. The rest are scaled up.
  cudnnMathType_t math = CUDNN_FMA_MATH;  ///< Floats may be rounded to TF32 unless this is CUDNN_FMA_MATH.

  bool operator==(const Attention&) const = default;
};

struct AttentionForward : Attention {
  static constexpr const char* operation = "attention_forward";

  Tensor y;    ///< B x H x queries x value_width, of q's type.
  Tensor lse;  ///< Optional. B x H x queries x 1, of q's wide type: each row's log-sum-exp, in base e.

  bool operator==(const AttentionForward&) const = default;
};

/// Every element of the gradients is written, with zeros past a sequence's length.
struct AttentionBackward : Attention {
  static constexpr const char* operation = "attention_backward";

  Tensor y, lse;  ///< The forward pass's results.
  Tensor dy, dq, dk, dv;
  Tensor dbias;                ///< Optional. Of the bias's shape and type, and so summed where that is broadcast.
  bool deterministic = false;  ///< Whether the gradients must have the same bits in every run.

  bool operator==(const AttentionBackward&) const = default;
};
// [attention]

constexpr bool is_given(const Tensor& optional) { return optional.shape.rank > 0; }

}  // namespace tierdnn
