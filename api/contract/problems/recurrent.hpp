/// @file
/// Recurrent networks, as the tiers see them.
#pragma once

#include "api/contract/blend.hpp"
#include "api/contract/problems/dropout.hpp"
#include "api/contract/views.hpp"

namespace tierdnn {

/// The range to which an LSTM clamps its cell state. As it starts out, it changes nothing.
struct Clip {
  double low = -std::numeric_limits<double>::infinity(), high = std::numeric_limits<double>::infinity();
  bool propagate_nan = true;

  constexpr bool operator==(const Clip&) const = default;
};

// [network]
struct Recurrent {
  cudnnRNNMode_t cell;
  int layers, directions;
  int I, H, P;  ///< The sizes of x, of a gate and of the state h. P is H unless an LSTM projects its output.
  cudnnRNNBiasMode_t bias;
  bool skip_input;  ///< Whether the first layer's gates take x as it is.
  Clip clip;
  cudnnDataType_t type;
  cudnnMathType_t math;

  constexpr int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
  constexpr bool projects() const { return P < H; }
  constexpr int inputs(int layer) const { return layer == 0 ? I : outputs(); }
  constexpr int outputs() const { return directions * P; }
  /// cuDNN's word for one layer in one direction.
  constexpr int pseudo_layers() const { return layers * directions; }

  bool operator==(const Recurrent&) const = default;
};
// [network]

/// A batch, and where the caller keeps its vectors. It points to its two tables, so that a kernel can take it.
struct Sequences {
  int steps, N;
  cudnnRNNDataLayout_t layout;
  const int* lengths;     ///< Null if every sequence has all the steps.
  const int* first_rows;  ///< Where each step begins. Null unless packing has left rows out.

  constexpr int cells() const { return steps * N; }
  constexpr bool live(int t, int n) const { return lengths == nullptr || t < lengths[n]; }
  /// Whether step t of sequence n has a row, be it padding.
  constexpr bool stored(int t, int n) const { return first_rows == nullptr || live(t, n); }
  constexpr std::int64_t row(int t, int n) const {
    if (layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED) return n * steps + t;
    return (first_rows ? first_rows[t] : t * N) + n;
  }

  bool operator==(const Sequences&) const = default;
};

struct RecurrentProblem {
  Recurrent net;
  Sequences batch;  ///< Its tables are in host memory.
  bool training;
  Dropout dropout;  ///< Between layers. The rate is 0 in inference.
  Tensor w;         ///< The weight space, or its gradient.
  Tensor reserve;   ///< Training only. Aligned to 16 bytes.

  bool operator==(const RecurrentProblem&) const = default;
};

/// x and y are packed matrices of the batch's rows. The states are pseudo-layers x N x size, and each may be null.
struct RecurrentForward : RecurrentProblem {
  static constexpr const char* operation = "rnn_forward";
  Tensor x, hx, cx, y, hy, cy;
  double fill;  ///< For y's padding.

  bool operator==(const RecurrentForward&) const = default;
};

struct RecurrentBackwardData : RecurrentProblem {
  static constexpr const char* operation = "rnn_backward_data";
  Tensor dy, dhy, dcy, dx, dhx, dcx;
  double fill;  ///< For dx's padding.

  bool operator==(const RecurrentBackwardData&) const = default;
};

/// All that it reads is in the reserve space.
struct RecurrentBackwardWeights : RecurrentProblem {
  static constexpr const char* operation = "rnn_backward_weights";
  Blend blend;

  bool operator==(const RecurrentBackwardWeights&) const = default;
};

}  // namespace tierdnn
