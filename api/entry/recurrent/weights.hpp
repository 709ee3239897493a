/// @file
/// Finding things in the weight space.
#pragma once

#include "api/entry/recurrent/descriptors.hpp"

namespace tierdnn {

std::size_t weight_bytes(const Recurrent& net);

/// Refuses a weight space that is too small.
Tensor bind_weights(const char* name, const Recurrent& net, const void* data, std::size_t bytes);

/// One gate's matrix and bias, or the projection. What the network lacks has null data.
struct LinearLayer {
  Tensor matrix, bias;
};

LinearLayer linear_layer(const Recurrent& net, const Tensor& weights, int pseudoLayer, int linLayerID);

/// Hands one of them to the caller, skipping null outputs.
void write_parameter(Tensor parameter, Descriptor<Tensor>* descriptor, void** address);

}  // namespace tierdnn
