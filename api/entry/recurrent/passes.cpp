#include "api/entry/recurrent/passes.hpp"

#include <memory>

#include "api/entry/dropout.hpp"
#include "api/entry/recurrent/weights.hpp"
#include "api/operations/recurrent.hpp"

namespace tierdnn {
namespace {

/// The spaces come in pieces of this size. One more than they need leaves room to align them.
constexpr int piece_bytes = 256;

RecurrentProblem shape_of(cudnnRNNDescriptor_t rnnDesc, const SequenceData& x, bool training) {
  return recurrent_of(network_of(rnnDesc, x.type, x.width), x.sequences(), training);
}

SpaceSizes with_room_to_align(SpaceSizes sizes) {
  return {sizes.workspace + piece_bytes, sizes.reserve > 0 ? sizes.reserve + piece_bytes : 0};
}

void require_space(Workspace given, std::size_t needed, const char* name) {
  require(given.bytes >= needed, "the {} has {} bytes, but the call needs {}", name, given.bytes, needed);
  require(given.data != nullptr, "the {} is null", name);
}

RecurrentProblem common_part(const RecurrentArguments& given, bool training, const char* weights_name) {
  const SequenceData &x = given.x, &y = given.y;
  RecurrentProblem p = shape_of(given.rnnDesc, x, training);
  require(y.type == x.type, "yDesc is {}, but xDesc is {}", type_name(y.type), type_name(x.type));
  require(y.width == p.net.outputs(), "yDesc has vectors of {}, but the network gives {}", y.width, p.net.outputs());
  require(y.layout == x.layout && y.steps == x.steps && y.lengths == x.lengths,
          "yDesc must have the layout, the maximum length and the sequence lengths of xDesc");
  p.w = bind_weights(weights_name, p.net, given.weights, given.weight_bytes);

  const SpaceSizes used = space_sizes(p), asked = with_room_to_align(used);
  require_space(given.workspace, asked.workspace, "workspace");
  if (!training) return p;

  Workspace reserve = given.reserve;
  require_space(reserve, asked.reserve, "reserve space");
  std::align(16, used.reserve, reserve.data, reserve.bytes);
  const Shape pieces{static_cast<int>(used.reserve / piece_bytes), piece_bytes};
  p.reserve = packed("reserveSpace", CUDNN_DATA_UINT8, pieces, reserve.data);
  if (cudnnDropoutDescriptor_t dropout = given.rnnDesc->settings->dropout; dropout && p.net.layers > 1) {
    p.dropout = dropout_of(dropout);
  }
  return p;
}

Tensor bind_state(const char* name, cudnnTensorDescriptor_t desc, const void* data) {
  if (data == nullptr) return {.name = name};
  Tensor state = bind(name, desc, data);
  if (state.shape.rank > 3 && state.shape.elements(3) == 1) {  // PyTorch pads its descriptors to five axes.
    state.shape = {state.shape[0], state.shape[1], state.shape[2]};
  }
  return state;
}

Tensor bind_h(const char* name, StateArguments given) { return bind_state(name, given.hDesc, given.h); }

Tensor bind_c(const char* name, const RecurrentProblem& p, StateArguments given) {
  return bind_state(name, given.cDesc, p.net.cell == CUDNN_LSTM ? given.c : nullptr);
}

bool is_training(cudnnForwardMode_t fwdMode) {
  require_enumerator(fwdMode, CUDNN_FWD_MODE_TRAINING, "fwdMode");
  return fwdMode == CUDNN_FWD_MODE_TRAINING;
}

}  // namespace

SpaceSizes sizes_to_ask_for(cudnnRNNDescriptor_t rnnDesc, const SequenceData& x, bool training) {
  return with_room_to_align(space_sizes(shape_of(rnnDesc, x, training)));
}

void run_forward(const RecurrentArguments& given, bool training, const void* x, StateArguments first, void* y,
                 StateArguments last) {
  const RecurrentProblem common = common_part(given, training, "w");
  const RecurrentForward p{common,
                           given.x.bind("x", x),
                           bind_h("hx", first),
                           bind_c("cx", common, first),
                           given.y.bind("y", y),
                           bind_h("hy", last),
                           bind_c("cy", common, last),
                           given.y.fill};
  dispatch(given.handle, p, given.workspace);
}

void run_backward_data(const RecurrentArguments& given, const void* dy, StateArguments last, void* dx,
                       StateArguments first) {
  const RecurrentProblem common = common_part(given, true, "w");
  const RecurrentBackwardData p{common,
                                given.y.bind("dy", dy),
                                bind_h("dhy", last),
                                bind_c("dcy", common, last),
                                given.x.bind("dx", dx),
                                bind_h("dhx", first),
                                bind_c("dcx", common, first),
                                given.x.fill};
  dispatch(given.handle, p, given.workspace);
}

void run_backward_weights(const RecurrentArguments& given, bool add) {
  const RecurrentBackwardWeights p{common_part(given, true, "dw"), {1, add ? 1.0 : 0.0}};
  dispatch(given.handle, p, given.workspace);
}

}  // namespace tierdnn

using namespace tierdnn;

cudnnStatus_t cudnnGetRNNTempSpaceSizes(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnForwardMode_t fwdMode,
                                        cudnnRNNDataDescriptor_t xDesc, size_t* workSpaceSize,
                                        size_t* reserveSpaceSize) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    const SpaceSizes sizes = sizes_to_ask_for(rnnDesc, settings_of(xDesc, "x"), is_training(fwdMode));
    write_if_given(workSpaceSize, sizes.workspace);
    write_if_given(reserveSpaceSize, sizes.reserve);
  });
}

cudnnStatus_t cudnnRNNForward(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnForwardMode_t fwdMode,
                              const int32_t /*devSeqLengths*/[], cudnnRNNDataDescriptor_t xDesc, const void* x,
                              cudnnRNNDataDescriptor_t yDesc, void* y, cudnnTensorDescriptor_t hDesc, const void* hx,
                              void* hy, cudnnTensorDescriptor_t cDesc, const void* cx, void* cy, size_t weightSpaceSize,
                              const void* weightSpace, size_t workSpaceSize, void* workSpace, size_t reserveSpaceSize,
                              void* reserveSpace) {
  return entry([&] {
    const Workspace work{workSpace, workSpaceSize}, reserve{reserveSpace, reserveSpaceSize};
    run_forward({handle, rnnDesc, settings_of(xDesc, "x"), settings_of(yDesc, "y"), weightSpace, weightSpaceSize, work,
                 reserve},
                is_training(fwdMode), x, {hDesc, hx, cDesc, cx}, y, {hDesc, hy, cDesc, cy});
  });
}

cudnnStatus_t cudnnRNNBackwardData_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc,
                                      const int32_t /*devSeqLengths*/[], cudnnRNNDataDescriptor_t yDesc,
                                      const void* /*y*/, const void* dy, cudnnRNNDataDescriptor_t xDesc, void* dx,
                                      cudnnTensorDescriptor_t hDesc, const void* /*hx*/, const void* dhy, void* dhx,
                                      cudnnTensorDescriptor_t cDesc, const void* /*cx*/, const void* dcy, void* dcx,
                                      size_t weightSpaceSize, const void* weightSpace, size_t workSpaceSize,
                                      void* workSpace, size_t reserveSpaceSize, void* reserveSpace) {
  return entry([&] {
    const Workspace work{workSpace, workSpaceSize}, reserve{reserveSpace, reserveSpaceSize};
    run_backward_data({handle, rnnDesc, settings_of(xDesc, "x"), settings_of(yDesc, "y"), weightSpace, weightSpaceSize,
                       work, reserve},
                      dy, {hDesc, dhy, cDesc, dcy}, dx, {hDesc, dhx, cDesc, dcx});
  });
}

cudnnStatus_t cudnnRNNBackwardWeights_v8(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, cudnnWgradMode_t addGrad,
                                         const int32_t /*devSeqLengths*/[], cudnnRNNDataDescriptor_t xDesc,
                                         const void* /*x*/, cudnnTensorDescriptor_t /*hDesc*/, const void* /*hx*/,
                                         cudnnRNNDataDescriptor_t yDesc, const void* /*y*/, size_t weightSpaceSize,
                                         void* dweightSpace, size_t workSpaceSize, void* workSpace,
                                         size_t reserveSpaceSize, void* reserveSpace) {
  return entry([&] {
    require_enumerator(addGrad, CUDNN_WGRAD_MODE_SET, "addGrad");
    const Workspace work{workSpace, workSpaceSize}, reserve{reserveSpace, reserveSpaceSize};
    run_backward_weights({handle, rnnDesc, settings_of(xDesc, "x"), settings_of(yDesc, "y"), dweightSpace,
                          weightSpaceSize, work, reserve},
                         addGrad == CUDNN_WGRAD_MODE_ADD);
  });
}
