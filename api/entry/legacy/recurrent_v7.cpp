/// @file
/// cuDNN 7's recurrent calls. They restate their arguments, and leave the rest to the code behind cuDNN 9's.
#include "api/entry/recurrent/passes.hpp"
#include "api/entry/recurrent/weights.hpp"

struct cudnnPersistentRNNPlan {};

using namespace tierdnn;

namespace {

/// A descriptor for each step is the packed layout, told by how many sequences each step still has.
SequenceData data_of(const char* name, int seqLength, const cudnnTensorDescriptor_t* descs) {
  require(seqLength >= 1, "seqLength is {}, but must be at least 1", seqLength);
  require(descs != nullptr, "{}Desc is null", name);
  const Tensor first = bind(name, descs[0], nullptr);
  std::vector<int> lengths(first.shape[0]);
  for (int t = 0, before = first.shape[0]; t < seqLength; ++t) {
    const Tensor step = bind(name, descs[t], nullptr);
    const int live = step.shape[0];
    require(live <= before, "{}Desc[{}] has {} sequences and follows {}, but their number must not grow", name, t, live,
            before);
    require(step.type == first.type && step.shape.elements(1) == first.shape[1],
            "{}Desc[{}] is {} {}, but must be {} with vectors of {}", name, t, type_name(step.type), step.shape,
            type_name(first.type), first.shape[1]);
    require_support(is_packed(step, CUDNN_TENSOR_NCHW), "{}Desc[{}] is not packed", name, t);
    std::fill_n(lengths.begin(), live, t + 1);
    before = live;
  }
  return {first.type, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, seqLength, first.shape[1], std::move(lengths)};
}

std::size_t bytes_in(const char* name, cudnnFilterDescriptor_t desc, cudnnDataType_t type) {
  const Tensor weights = bind(name, desc, nullptr);
  require(weights.type == type, "{}Desc is {}, but xDesc is {}", name, type_name(weights.type), type_name(type));
  return weights.span_bytes();
}

Recurrent network_for_step(cudnnRNNDescriptor_t rnnDesc, cudnnTensorDescriptor_t xDesc) {
  const SequenceData x = data_of("x", 1, &xDesc);
  return network_of(rnnDesc, x.type, x.width);
}

void find_parameter(Tensor LinearLayer::* which, const Recurrent& net, int pseudoLayer, cudnnFilterDescriptor_t wDesc,
                    const void* w, int linLayerID, cudnnFilterDescriptor_t resultDesc, void** result) {
  const Tensor weights = bind_weights("w", net, w, bytes_in("w", wDesc, net.type));
  write_parameter(linear_layer(net, weights, pseudoLayer, linLayerID).*which, resultDesc, result);
  if (resultDesc != nullptr) resultDesc->format = CUDNN_TENSOR_NCHW;
}

}  // namespace

cudnnStatus_t cudnnSetRNNDescriptor_v6(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int hiddenSize,
                                       int numLayers, cudnnDropoutDescriptor_t dropoutDesc,
                                       cudnnRNNInputMode_t inputMode, cudnnDirectionMode_t dirMode,
                                       cudnnRNNMode_t cellMode, cudnnRNNAlgo_t algo, cudnnDataType_t mathPrec) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, rnnDesc);
    rnnDesc->settings = settings_for(algo, cellMode, dirMode, inputMode, mathPrec, hiddenSize, numLayers, dropoutDesc);
  });
}

cudnnStatus_t cudnnSetRNNDescriptor(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int hiddenSize, int numLayers,
                                    cudnnDropoutDescriptor_t dropoutDesc, cudnnRNNInputMode_t inputMode,
                                    cudnnDirectionMode_t dirMode, cudnnRNNMode_t cellMode, cudnnRNNAlgo_t algo,
                                    cudnnDataType_t mathPrec) {
  return cudnnSetRNNDescriptor_v6(handle, rnnDesc, hiddenSize, numLayers, dropoutDesc, inputMode, dirMode, cellMode,
                                  algo, mathPrec);
}

cudnnStatus_t cudnnCreatePersistentRNNPlan(cudnnRNNDescriptor_t rnnDesc, int miniBatch, cudnnDataType_t dataType,
                                           cudnnPersistentRNNPlan_t* plan) {
  return entry([&] {
    REQUIRE_NON_NULL(plan);
    settings_of(rnnDesc, "rnn");
    require(miniBatch >= 1, "miniBatch is {}, but must be at least 1", miniBatch);
    require_floating_point(dataType, "dataType");
    *plan = new cudnnPersistentRNNPlan;
  });
}

cudnnStatus_t cudnnSetPersistentRNNPlan(cudnnRNNDescriptor_t rnnDesc, cudnnPersistentRNNPlan_t plan) {
  return entry([&] { REQUIRE_NON_NULL(rnnDesc, plan); });
}

cudnnStatus_t cudnnDestroyPersistentRNNPlan(cudnnPersistentRNNPlan_t plan) { return destroy(plan); }

cudnnStatus_t cudnnGetRNNParamsSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnTensorDescriptor_t xDesc,
                                    size_t* bytes, cudnnDataType_t dataType) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    require_floating_point(dataType, "dataType");
    const Recurrent net = network_for_step(rnnDesc, xDesc);
    require(dataType == net.type, "dataType is {}, but xDesc is {}", type_name(dataType), type_name(net.type));
    *bytes = weight_bytes(net);
  });
}

cudnnStatus_t cudnnGetRNNLinLayerMatrixParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int pseudoLayer,
                                              cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
                                              const void* w, int linLayerID, cudnnFilterDescriptor_t matrixDesc,
                                              void** matrix) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    find_parameter(&LinearLayer::matrix, network_for_step(rnnDesc, xDesc), pseudoLayer, wDesc, w, linLayerID,
                   matrixDesc, matrix);
  });
}

cudnnStatus_t cudnnGetRNNLinLayerBiasParams(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int pseudoLayer,
                                            cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc, const void* w,
                                            int linLayerID, cudnnFilterDescriptor_t biasDesc, void** bias) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    find_parameter(&LinearLayer::bias, network_for_step(rnnDesc, xDesc), pseudoLayer, wDesc, w, linLayerID, biasDesc,
                   bias);
  });
}

cudnnStatus_t cudnnGetRNNWorkspaceSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                       const cudnnTensorDescriptor_t* xDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    const SequenceData x = data_of("x", seqLength, xDesc);
    *bytes = std::max(sizes_to_ask_for(rnnDesc, x, false).workspace, sizes_to_ask_for(rnnDesc, x, true).workspace);
  });
}

cudnnStatus_t cudnnGetRNNTrainingReserveSize(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                             const cudnnTensorDescriptor_t* xDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    *bytes = sizes_to_ask_for(rnnDesc, data_of("x", seqLength, xDesc), true).reserve;
  });
}

cudnnStatus_t cudnnRNNForwardInference(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                       const cudnnTensorDescriptor_t* xDesc, const void* x,
                                       cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc,
                                       const void* cx, cudnnFilterDescriptor_t wDesc, const void* w,
                                       const cudnnTensorDescriptor_t* yDesc, void* y, cudnnTensorDescriptor_t hyDesc,
                                       void* hy, cudnnTensorDescriptor_t cyDesc, void* cy, void* workspace,
                                       size_t workspaceBytes) {
  return entry([&] {
    const SequenceData in = data_of("x", seqLength, xDesc), out = data_of("y", seqLength, yDesc);
    run_forward({handle, rnnDesc, in, out, w, bytes_in("w", wDesc, in.type), {workspace, workspaceBytes}}, false, x,
                {hxDesc, hx, cxDesc, cx}, y, {hyDesc, hy, cyDesc, cy});
  });
}

cudnnStatus_t cudnnRNNForwardTraining(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                      const cudnnTensorDescriptor_t* xDesc, const void* x,
                                      cudnnTensorDescriptor_t hxDesc, const void* hx, cudnnTensorDescriptor_t cxDesc,
                                      const void* cx, cudnnFilterDescriptor_t wDesc, const void* w,
                                      const cudnnTensorDescriptor_t* yDesc, void* y, cudnnTensorDescriptor_t hyDesc,
                                      void* hy, cudnnTensorDescriptor_t cyDesc, void* cy, void* workspace,
                                      size_t workspaceBytes, void* reserve, size_t reserveBytes) {
  return entry([&] {
    const SequenceData in = data_of("x", seqLength, xDesc), out = data_of("y", seqLength, yDesc);
    const Workspace work{workspace, workspaceBytes}, kept{reserve, reserveBytes};
    run_forward({handle, rnnDesc, in, out, w, bytes_in("w", wDesc, in.type), work, kept}, true, x,
                {hxDesc, hx, cxDesc, cx}, y, {hyDesc, hy, cyDesc, cy});
  });
}

cudnnStatus_t cudnnRNNBackwardData(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                   const cudnnTensorDescriptor_t* /*yDesc*/, const void* /*y*/,
                                   const cudnnTensorDescriptor_t* dyDesc, const void* dy,
                                   cudnnTensorDescriptor_t dhyDesc, const void* dhy, cudnnTensorDescriptor_t dcyDesc,
                                   const void* dcy, cudnnFilterDescriptor_t wDesc, const void* w,
                                   cudnnTensorDescriptor_t /*hxDesc*/, const void* /*hx*/,
                                   cudnnTensorDescriptor_t /*cxDesc*/, const void* /*cx*/,
                                   const cudnnTensorDescriptor_t* dxDesc, void* dx, cudnnTensorDescriptor_t dhxDesc,
                                   void* dhx, cudnnTensorDescriptor_t dcxDesc, void* dcx, void* workspace,
                                   size_t workspaceBytes, void* reserve, size_t reserveBytes) {
  return entry([&] {
    const SequenceData in = data_of("dx", seqLength, dxDesc), out = data_of("dy", seqLength, dyDesc);
    const Workspace work{workspace, workspaceBytes}, kept{reserve, reserveBytes};
    run_backward_data({handle, rnnDesc, in, out, w, bytes_in("w", wDesc, in.type), work, kept}, dy,
                      {dhyDesc, dhy, dcyDesc, dcy}, dx, {dhxDesc, dhx, dcxDesc, dcx});
  });
}

cudnnStatus_t cudnnRNNBackwardWeights(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int seqLength,
                                      const cudnnTensorDescriptor_t* xDesc, const void* /*x*/,
                                      cudnnTensorDescriptor_t /*hxDesc*/, const void* /*hx*/,
                                      const cudnnTensorDescriptor_t* yDesc, const void* /*y*/, const void* workspace,
                                      size_t workspaceBytes, cudnnFilterDescriptor_t dwDesc, void* dw,
                                      const void* reserve, size_t reserveBytes) {
  return entry([&] {
    const SequenceData in = data_of("x", seqLength, xDesc), out = data_of("y", seqLength, yDesc);
    // The workspace is scratch memory, whatever this signature says. The reserve space is only read.
    const Workspace work{const_cast<void*>(workspace), workspaceBytes}, kept{const_cast<void*>(reserve), reserveBytes};
    run_backward_weights({handle, rnnDesc, in, out, dw, bytes_in("dw", dwDesc, in.type), work, kept}, true);
  });
}
