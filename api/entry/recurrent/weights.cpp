#include "api/entry/recurrent/weights.hpp"

#include <utility>

#include "api/contract/problems/recurrent_spaces.hpp"

namespace tierdnn {

std::size_t weight_bytes(const Recurrent& net) {
  return WeightSpace<float>(net, nullptr).elements * size_of(net.type);  // The count is the same for any type.
}

Tensor bind_weights(const char* name, const Recurrent& net, const void* data, std::size_t bytes) {
  const std::size_t needed = weight_bytes(net);
  require(bytes >= needed, "the weight space has {} bytes, but the network needs {}", bytes, needed);
  require(data != nullptr, "{} is null", name);
  return packed(name, net.type, {static_cast<int>(needed / size_of(net.type))}, data);
}

LinearLayer linear_layer(const Recurrent& net, const Tensor& weights, int pseudoLayer, int linLayerID) {
  const int gates = net.gates();
  require_enumerator(pseudoLayer, net.pseudo_layers() - 1, "pseudoLayer");
  require_enumerator(linLayerID, net.cell == CUDNN_LSTM ? 2 * gates : 2 * gates - 1, "linLayerID");

  LinearLayer found;
  with_type(net.type, [&]<class T>() {
    const Weights<T> w = WeightSpace<T>(net, weights.data).pseudo_layers[pseudoLayer];
    const auto part = [&](Table<T> table, int rows) {
      if (!table) return Tensor{};
      return packed("", net.type, {1, rows, table.columns}, &table(linLayerID % gates * rows, 0));
    };
    switch (linLayerID / gates) {
      case 0: found = {part(w.W, net.H), part(w.bW, net.H)}; break;
      case 1: found = {part(w.R, net.H), part(w.bR, net.H)}; break;
      default: found = {part(w.projection, net.P)};
    }
  });
  return found;
}

void write_parameter(Tensor parameter, Descriptor<Tensor>* descriptor, void** address) {
  void* data = std::exchange(parameter.data, nullptr);
  write_if_given(address, data);
  if (descriptor != nullptr) descriptor->settings = data ? std::optional(parameter) : std::nullopt;
}

}  // namespace tierdnn

using namespace tierdnn;

cudnnStatus_t cudnnGetRNNWeightSpaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, size_t* weightSpaceSize) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, weightSpaceSize);
    *weightSpaceSize = weight_bytes(network_of(rnnDesc));
  });
}

cudnnStatus_t cudnnGetRNNWeightParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int32_t pseudoLayer,
                                      size_t weightSpaceSize, const void* weightSpace, int32_t linLayerID,
                                      cudnnTensorDescriptor_t mDesc, void** mAddr, cudnnTensorDescriptor_t bDesc,
                                      void** bAddr) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    const Recurrent net = network_of(rnnDesc);
    const Tensor weights = bind_weights("weightSpace", net, weightSpace, weightSpaceSize);
    const auto [matrix, bias] = linear_layer(net, weights, pseudoLayer, linLayerID);
    write_parameter(matrix, mDesc, mAddr);
    write_parameter(bias, bDesc, bAddr);
  });
}
