/// @file
/// The three passes, in the form to which both generations of the interface reduce.
#pragma once

#include "api/contract/problems/recurrent_spaces.hpp"
#include "api/entry/recurrent/descriptors.hpp"

namespace tierdnn {

/// The arguments that every pass has.
struct RecurrentArguments {
  cudnnHandle_t handle;
  cudnnRNNDescriptor_t rnnDesc;
  const SequenceData &x, &y;
  const void* weights;
  std::size_t weight_bytes;
  Workspace workspace, reserve;
};

/// The states at one end of the sequences, or their gradients. Where the data is null, so may the descriptor be.
struct StateArguments {
  cudnnTensorDescriptor_t hDesc;
  const void* h;
  cudnnTensorDescriptor_t cDesc;
  const void* c;
};

/// What to ask of the caller, who may pass any address.
SpaceSizes sizes_to_ask_for(cudnnRNNDescriptor_t rnnDesc, const SequenceData& x, bool training);

void run_forward(const RecurrentArguments& given, bool training, const void* x, StateArguments first, void* y,
                 StateArguments last);
void run_backward_data(const RecurrentArguments& given, const void* dy, StateArguments last, void* dx,
                       StateArguments first);
void run_backward_weights(const RecurrentArguments& given, bool add);

}  // namespace tierdnn
