/// @file
/// Recurrent networks.
#pragma once

#include <limits>

#include "dropout.hpp"

namespace tierdnn {
inline namespace v0 {

/// The cells of `cudnnRNNMode_t`.
enum class RecurrentCell { relu = CUDNN_RNN_RELU, tanh = CUDNN_RNN_TANH, lstm = CUDNN_LSTM, gru = CUDNN_GRU };

/// Which of a gate's two products have a bias.
enum class RecurrentBias {
  none = CUDNN_RNN_NO_BIAS,
  input = CUDNN_RNN_SINGLE_INP_BIAS,
  both = CUDNN_RNN_DOUBLE_BIAS,
  recurrent = CUDNN_RNN_SINGLE_REC_BIAS
};

/// A network's options. Sequences are contiguous, steps x batch x size, and states are pseudo-layers x batch x size.
struct Recurrent {
  RecurrentCell cell = RecurrentCell::lstm;  ///< The kind of cell.
  int inputs = 0;                            ///< The size of x's vectors.
  int hidden = 0;                            ///< The size of a gate.
  int projection = 0;                        ///< The size to which an LSTM projects its output, or 0 for none.
  int layers = 1;                            ///< Each reads the output of the one below.
  bool bidirectional = false;                ///< Each layer also reads backwards, and the two outputs lie side by side.
  RecurrentBias bias = RecurrentBias::both;  ///< Which products have a bias.
  bool skip_input = false;                   ///< The first layer's gates take x as it is.
  bool batch_first = false;                  ///< Sequences are batch x steps x size.
  double clip = std::numeric_limits<double>::infinity();  ///< The largest magnitude of an LSTM's cell state.
  bool propagate_nan = true;                              ///< Otherwise clipping turns NaN into a bound.
  bool allow_tf32 = false;                                ///< Lets tensor cores multiply floats.
  Dropout* dropout = nullptr;                             ///< Acts between layers, in training.
};

/// Owns a `cudnnRNNDescriptor_t`.
class RecurrentDescriptor : public Owner<cudnnRNNDescriptor_t, cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit RecurrentDescriptor(const Recurrent& net, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    check(
        cudnnSetRNNDescriptor_v8(get(), CUDNN_RNN_ALGO_STANDARD, cudnnRNNMode_t(net.cell), cudnnRNNBiasMode_t(net.bias),
                                 net.bidirectional ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
                                 net.skip_input ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT, type, detail::wide_type(type),
                                 net.allow_tf32 || type != CUDNN_DATA_FLOAT ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH,
                                 net.inputs, net.hidden, net.projection != 0 ? net.projection : net.hidden, net.layers,
                                 net.dropout ? net.dropout->get() : nullptr, CUDNN_RNN_PADDED_IO_ENABLED));
    if (net.clip == std::numeric_limits<double>::infinity()) return;
    check(cudnnRNNSetClip_v8(get(), CUDNN_RNN_CLIP_MINMAX, detail::nan_option(net.propagate_nan), -net.clip, net.clip));
  }

  /// The size of all matrices and biases.
  std::size_t weight_bytes(const Handle& handle) const {
    std::size_t bytes = 0;
    check(cudnnGetRNNWeightSpaceSize(handle, get(), &bytes));
    return bytes;
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const RecurrentDescriptor& desc) {
  cudnnRNNMode_t cell{};
  cudnnDirectionMode_t direction{};
  int inputs = 0, hidden = 0, layers = 0;
  if (cudnnGetRNNDescriptor_v8(desc, nullptr, &cell, nullptr, &direction, nullptr, nullptr, nullptr, nullptr, &inputs,
                               &hidden, nullptr, &layers, nullptr, nullptr)) {
    return out << "unset";
  }
  return out << detail::name_of(cell, {"relu", "tanh", "lstm", "gru"}) << ", inputs " << inputs << ", hidden " << hidden
             << ", layers " << layers << (direction == CUDNN_BIDIRECTIONAL ? ", bidirectional" : "");
}

/// Owns a `cudnnRNNDataDescriptor_t`.
class SequenceDescriptor
    : public Owner<cudnnRNNDataDescriptor_t, cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor> {
 public:
  using Owner::Owner;
  /// Describes a contiguous tensor of rank 3. Without `lengths`, every sequence has all the steps.
  explicit SequenceDescriptor(const Input& x, bool batch_first = false, std::span<const int> lengths = {}) {
    const int steps = x.shape[batch_first ? 1 : 0], batch = x.shape[batch_first ? 0 : 1];
    detail::require_packed(x, "a batch of sequences", x.type, {x.shape[0], x.shape[1], x.shape[2]});
    const std::vector<int> full(std::max(batch, 0), steps);
    if (lengths.empty()) lengths = full;
    if (lengths.size() != full.size()) {
      detail::refuse("there are " + std::to_string(lengths.size()) + " lengths for a batch of " +
                     std::to_string(batch));
    }
    check(cudnnSetRNNDataDescriptor(
        get(), x.type,
        batch_first ? CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED : CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, steps,
        batch, x.shape[2], lengths.data(), nullptr));
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const SequenceDescriptor& desc) {
  cudnnDataType_t type{};
  int steps = 0, batch = 0, size = 0;
  if (cudnnGetRNNDataDescriptor(desc, &type, nullptr, &steps, &batch, &size, 0, nullptr, nullptr))
    return out << "unset";
  return out << to_string(type) << ", steps " << steps << ", batch " << batch << ", size " << size;
}

/// The number of weights. They are one contiguous tensor of any shape, in cuDNN's order.
inline int weight_count(const Handle& handle, const Recurrent& net) {
  const std::size_t count = RecurrentDescriptor(net).weight_bytes(handle) / sizeof(float);
  if (count > INT_MAX) detail::refuse("the network has more than 2^31 weights");
  return static_cast<int>(count);
}

/// @cond
namespace detail {

inline void require_weights(const Handle& handle, const Recurrent& net, const Input& w, const char* name,
                            cudnnDataType_t type) {
  const int count = weight_count(handle, net);
  require_packed(w, name, type, count_of(w.shape) == static_cast<std::size_t>(count) ? w.shape : Shape{count});
}

/// The C interface has one descriptor for a state's two ends.
inline TensorDescriptor describe_state(const Input& first, const Input& second) {
  if (first) require_like(second, "a state", first, "its other end");
  return TensorDescriptor(first ? first : second);
}

}  // namespace detail
/// @endcond

/// One product's parameters, inside the weights. What the network lacks has null data.
template <class T>
struct GateWeights {
  View<T> matrix;  ///< Rows by columns.
  View<T> bias;    ///< One for each row.
};

/// Finds them. `product` counts the gates' input products, then their recurrent products, then a projection.
template <class T>
GateWeights<T> gate_weights(const Handle& handle, const View<T>& w, const Recurrent& net, int pseudo_layer,
                            int product) {
  detail::require_weights(handle, net, w, "w", data_type_of<T>);
  const TensorDescriptor matrix_desc, bias_desc;
  void *matrix = nullptr, *bias = nullptr;
  check(cudnnGetRNNWeightParams(handle, RecurrentDescriptor(net, data_type_of<T>), pseudo_layer, w.size() * sizeof(T),
                                w.data(), product, matrix_desc, &matrix, bias_desc, &bias));
  const Shape matrix_shape = matrix ? Shape{matrix_desc.shape()[1], matrix_desc.shape()[2]} : Shape{};
  const Shape bias_shape = bias ? Shape{bias_desc.shape()[1]} : Shape{};
  return {{static_cast<T*>(matrix), matrix_shape}, {static_cast<T*>(bias), bias_shape}};
}

/// What a forward pass takes besides x, w and y. An absent first state is 0. Only an LSTM has c.
struct RecurrentExtras {
  Input hx = {};                      ///< The first h.
  Input cx = {};                      ///< The first c.
  Output hy = {};                     ///< The last h.
  Output cy = {};                     ///< The last c.
  std::span<const int> lengths = {};  ///< One for each sequence. Past its end, y is 0.
  Reserve* reserve = nullptr;         ///< Makes this a training pass, and keeps what the backward pass needs.
};

/// Runs the network over x.
inline void recurrent(const Handle& handle, const Input& x, const Input& w, const Output& y, const Recurrent& net,
                      const RecurrentExtras& extras = {}) {
  const auto& [hx, cx, hy, cy, lengths, reserve] = extras;
  detail::require_weights(handle, net, w, "w", x.type);
  const RecurrentDescriptor rnn(net, x.type);
  const SequenceDescriptor x_desc(x, net.batch_first, lengths), y_desc(y, net.batch_first, lengths);
  const cudnnForwardMode_t mode = reserve ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE;
  std::size_t bytes = 0, reserve_bytes = 0;
  check(cudnnGetRNNTempSpaceSizes(handle, rnn, mode, x_desc, &bytes, &reserve_bytes));
  if (reserve) reserve->grow(handle, reserve_bytes);
  check(cudnnRNNForward(handle, rnn, mode, nullptr, x_desc, x.data, y_desc, y.writable(),
                        detail::describe_state(hx, hy), hx.data, hy.writable(), detail::describe_state(cx, cy), cx.data,
                        cy.writable(), rnn.weight_bytes(handle), w.data, bytes, handle.workspace(bytes), reserve_bytes,
                        reserve ? reserve->data() : nullptr));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> recurrent(const Handle& handle, const X& x, const Input& w, const Recurrent& net,
                       const RecurrentExtras& extras = {}) {
  detail::require_weights(handle, net, w, "w", Input(x).type);
  const int outputs = (net.projection != 0 ? net.projection : net.hidden) * (net.bidirectional ? 2 : 1);
  TensorFor<X> y(handle, {x.shape()[0], x.shape()[1], outputs}, Storage{.zeroed = false});
  recurrent(handle, x, w, y, net, extras);
  return y;
}

/// The same for the backward pass. An absent gradient for a last state is 0.
struct RecurrentBackwardExtras {
  Input dhy = {};                     ///< The gradient for the last h.
  Input dcy = {};                     ///< The gradient for the last c.
  Output dhx = {};                    ///< The gradient for the first h.
  Output dcx = {};                    ///< The gradient for the first c.
  std::span<const int> lengths = {};  ///< As in the forward pass.
  bool add_to_dw = false;             ///< Otherwise dw is overwritten.
};

/// The gradients for x and, unless dw is `{}`, for the weights. `reserve` is the forward pass's.
inline void recurrent_backward(const Handle& handle, const Input& w, const Input& dy, const Output& dx,
                               const Output& dw, const Recurrent& net, Reserve& reserve,
                               const RecurrentBackwardExtras& extras = {}) {
  const auto& [dhy, dcy, dhx, dcx, lengths, add_to_dw] = extras;
  detail::require_weights(handle, net, w, "w", dx.type);
  detail::require_weights(handle, net, dw, "dw", dx.type);
  const RecurrentDescriptor rnn(net, dx.type);
  const SequenceDescriptor x_desc(dx, net.batch_first, lengths), y_desc(dy, net.batch_first, lengths);
  std::size_t bytes = 0;
  check(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_TRAINING, x_desc, &bytes, nullptr));
  check(cudnnRNNBackwardData_v8(
      handle, rnn, nullptr, y_desc, nullptr, dy.data, x_desc, dx.writable(), detail::describe_state(dhy, dhx), nullptr,
      dhy.data, dhx.writable(), detail::describe_state(dcy, dcx), nullptr, dcy.data, dcx.writable(),
      rnn.weight_bytes(handle), w.data, bytes, handle.workspace(bytes), reserve.bytes(), reserve.data()));
  if (!dw) return;
  check(cudnnRNNBackwardWeights_v8(handle, rnn, add_to_dw ? CUDNN_WGRAD_MODE_ADD : CUDNN_WGRAD_MODE_SET, nullptr,
                                   x_desc, nullptr, nullptr, nullptr, y_desc, nullptr, rnn.weight_bytes(handle),
                                   dw.writable(), bytes, handle.workspace(bytes), reserve.bytes(), reserve.data()));
}

}  // namespace v0
}  // namespace tierdnn
