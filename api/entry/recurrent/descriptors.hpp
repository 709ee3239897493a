/// @file
/// The descriptors of a recurrent network and of a batch of sequences.
#pragma once

#include <vector>

#include "api/contract/problems/recurrent.hpp"
#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

namespace tierdnn {

struct RecurrentSettings {
  Recurrent net;  ///< cuDNN 7's setter leaves the input size 0, and the type open.
  cudnnRNNAlgo_t algorithm;
  cudnnDataType_t precision;
  cudnnDropoutDescriptor_t dropout;
  std::uint32_t flags;
  cudnnRNNClipMode_t clip_mode = CUDNN_RNN_CLIP_NONE;
  Clip clip;  ///< As it was set. The network has it only while the mode is on.
};

/// The validated shape of x or y.
class SequenceData {
 public:
  SequenceData(cudnnDataType_t type, cudnnRNNDataLayout_t layout, int steps, int width, std::vector<int> lengths);

  /// It points into this object.
  Sequences sequences() const;
  Tensor bind(const char* name, const void* data) const { return packed(name, type, {rows_, width}, data); }

  cudnnDataType_t type;
  cudnnRNNDataLayout_t layout;
  int steps, width;
  std::vector<int> lengths;
  double fill = 0;

 private:
  std::vector<int> first_rows_;
  int rows_;
};

/// What both generations' setters check, and the network that results.
RecurrentSettings settings_for(cudnnRNNAlgo_t algo, cudnnRNNMode_t cellMode, cudnnDirectionMode_t dirMode,
                               cudnnRNNInputMode_t inputMode, cudnnDataType_t mathPrec, int hiddenSize, int numLayers,
                               cudnnDropoutDescriptor_t dropoutDesc);

/// Refuses a descriptor that lacks the input size.
Recurrent network_of(cudnnRNNDescriptor_t rnnDesc);
/// The network for an x of this type and size, which must agree with the descriptor where that names them.
Recurrent network_of(cudnnRNNDescriptor_t rnnDesc, cudnnDataType_t type, int inputs);

/// For a getter's output that may be null.
template <class T>
void write_if_given(T* output, std::type_identity_t<T> value) {
  if (output != nullptr) *output = value;
}

}  // namespace tierdnn

struct cudnnRNNStruct : tierdnn::Descriptor<tierdnn::RecurrentSettings> {};
struct cudnnRNNDataStruct : tierdnn::Descriptor<tierdnn::SequenceData> {};
