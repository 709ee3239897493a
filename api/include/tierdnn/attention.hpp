/// @file
/// Scaled dot-product attention, on tensors of batch x heads x tokens x width.
#pragma once

#include <optional>

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// Which key is a query's own, and so the last that it sees.
enum class Causal {
  none = TIERDNN_CAUSAL_NONE,                 ///< It sees them all.
  top_left = TIERDNN_CAUSAL_TOP_LEFT,         ///< The first query lines up with the first key, as in PyTorch.
  bottom_right = TIERDNN_CAUSAL_BOTTOM_RIGHT  ///< A sequence's last query lines up with its last key.
};

/// The options of both of attention's passes.
struct Attention {
  std::optional<double> scale = {};  ///< By default `1 / sqrt(width)`.
  Causal causal = Causal::none;      ///< The mask.
  int window = 0;                    ///< With `causal`, a query sees only so many keys, its own included. 0 is all.
  Input query_lengths = {};          ///< One int32 for each sequence.
  Input key_lengths = {};            ///< The same. Whatever lies past a length has no effect.
  Input bias = {};                   ///< Batch x heads x queries x keys, or 1 for any of them. Of q's type or float.
  double dropout = 0;                ///< The share of the probabilities that are zeroed.
  std::uint64_t seed = 0;            ///< Dropout's.
  std::uint64_t offset = 0;          ///< Each seed and offset give a mask of their own, so count the steps here.
  bool allow_tf32 = false;           ///< Lets tensor cores multiply floats, of which they keep 10 bits of fraction.
  bool deterministic = false;        ///< Whether the gradients must have the same bits in every run.
  std::size_t workspace_limit = SIZE_MAX;  ///< Passes over any rung that wants more bytes.
  /// Two words that replace the seed and the offset. On a GPU they are read when the work runs, as a CUDA graph needs.
  const std::uint64_t* seed_and_offset = nullptr;
};

/// What attention_backward() writes.
struct AttentionGradients {
  Output dq;          ///< Of q's shape.
  Output dk;          ///< Of k's shape.
  Output dv;          ///< Of v's shape.
  Output dbias = {};  ///< Optional. Of the bias's shape and type.
};

/// @cond
namespace detail {

/// Null for no tensor.
class OptionalDescriptor {
 public:
  explicit OptionalDescriptor(const Input& x) {
    if (x) descriptor_.emplace(x);
  }
  operator cudnnTensorDescriptor_t() const { return descriptor_ ? descriptor_->get() : nullptr; }

 private:
  std::optional<TensorDescriptor> descriptor_;
};

/// The options as the C interface takes them. It points into `options`.
class AttentionCall {
 public:
  AttentionCall(const Attention& options, const Input& q)
      : bias_(options.bias),
        raw_{options.scale ? &*options.scale : nullptr,
             static_cast<tierdnnCausal_t>(options.causal),
             options.window,
             static_cast<const std::int32_t*>(options.query_lengths.data),
             static_cast<const std::int32_t*>(options.key_lengths.data),
             bias_,
             options.bias.data,
             options.dropout,
             options.seed_and_offset ? options.seed_and_offset : &options.seed,
             options.seed_and_offset ? options.seed_and_offset + 1 : &options.offset,
             options.allow_tf32,
             options.deterministic} {
    require_packed(options.query_lengths, "query_lengths", CUDNN_DATA_INT32, {q.shape[0]});
    require_packed(options.key_lengths, "key_lengths", CUDNN_DATA_INT32, {q.shape[0]});
  }
  operator const tierdnnAttention_t*() const { return &raw_; }

 private:
  OptionalDescriptor bias_;
  tierdnnAttention_t raw_;
};

}  // namespace detail
/// @endcond

/// `y = dropout(softmax(scale q k^T + bias)) v`. If k and v have fewer heads, neighbouring heads of q share one.
/// lse is `{}`, or takes each query's log-sum-exp for the backward pass: batch x heads x queries, of the Wide type.
inline void attention(const Handle& handle, const Input& q, const Input& k, const Input& v, const Output& y,
                      const Output& lse, const Attention& options = {}) {
  const TensorDescriptor q_desc(q), k_desc(k), v_desc(v), y_desc(y);
  const detail::OptionalDescriptor lse_desc(lse);
  const detail::AttentionCall call(options, q);
  std::size_t bytes = 0;
  check(tierdnnGetAttentionForwardWorkspaceSize(handle, call, q_desc, k_desc, v_desc, y_desc, lse_desc, &bytes));
  bytes = std::min(bytes, options.workspace_limit);
  check(tierdnnAttentionForward(handle, call, q_desc, q.data, k_desc, k.data, v_desc, v.data, handle.workspace(bytes),
                                bytes, y_desc, y.writable(), lse_desc, lse.writable()));
}

/// The same for inference, returning y in row-major order.
template <TensorLike Q>
TensorFor<Q> attention(const Handle& handle, const Q& q, const Input& k, const Input& v,
                       const Attention& options = {}) {
  TensorFor<Q> y(handle, {q.shape()[0], q.shape()[1], q.shape()[2], v.shape[3]}, Storage{.zeroed = false});
  attention(handle, q, k, v, y, {}, options);
  return y;
}

/// The gradients, from the forward pass's inputs, results and options.
inline void attention_backward(const Handle& handle, const Input& q, const Input& k, const Input& v, const Input& y,
                               const Input& lse, const Input& dy, const AttentionGradients& gradients,
                               const Attention& options = {}) {
  const auto& [dq, dk, dv, dbias] = gradients;
  const TensorDescriptor q_desc(q), k_desc(k), v_desc(v), y_desc(y), lse_desc(lse), dy_desc(dy);
  const TensorDescriptor dq_desc(dq), dk_desc(dk), dv_desc(dv);
  const detail::OptionalDescriptor dbias_desc(dbias);
  const detail::AttentionCall call(options, q);
  std::size_t bytes = 0;
  check(tierdnnGetAttentionBackwardWorkspaceSize(handle, call, q_desc, k_desc, v_desc, y_desc, lse_desc, dy_desc,
                                                 dq_desc, dk_desc, dv_desc, dbias_desc, &bytes));
  bytes = std::min(bytes, options.workspace_limit);
  check(tierdnnAttentionBackward(handle, call, q_desc, q.data, k_desc, k.data, v_desc, v.data, y_desc, y.data, lse_desc,
                                 lse.data, dy_desc, dy.data, handle.workspace(bytes), bytes, dq_desc, dq.writable(),
                                 dk_desc, dk.writable(), dv_desc, dv.writable(), dbias_desc, dbias.writable()));
}

}  // namespace v0
}  // namespace tierdnn
