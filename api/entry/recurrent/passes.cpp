#include "api/entry/recurrent/passes.hpp"

#include <memory>

#include <fmt/ranges.h>

#include "api/entry/dropout.hpp"
#include "api/entry/math_type.hpp"
#include "api/entry/recurrent/weights.hpp"

namespace tierdnn {
namespace {

/// The spaces come in pieces of this size. One more than they need leaves room to align them.
constexpr int piece_bytes = 256;

RecurrentProblem shape_of(cudnnRNNDescriptor_t rnnDesc, const SequenceData& x, bool training) {
  RecurrentProblem p{network_of(rnnDesc, x.type, x.width), x.sequences(), training};
  p.net.math = math_for(x.type, p.net.math);
  const double elements = (x.steps + 1.0) * p.batch.N * p.net.pseudo_layers() * (p.net.I + 16.0 * p.net.H);
  require_support(elements < 0x1p35, "the network and the batch are too large: they record up to {:.0f} values",
                  elements);
  return p;
}

SpaceSizes with_room_to_align(SpaceSizes sizes) {
  return {sizes.workspace + piece_bytes, sizes.reserve > 0 ? sizes.reserve + piece_bytes : 0};
}

void require_space(Workspace given, std::size_t needed, const char* name) {
  require(given.bytes >= needed, "the {} has {} bytes, but the call needs {}", name, given.bytes, needed);
  require(given.data != nullptr, "the {} is null", name);
}

RecurrentProblem validate(const RecurrentArguments& given, bool training, const char* weights_name) {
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
    require(p.dropout.rate == 0 || p.dropout.states.data != nullptr, "dropoutDesc has a rate of {}, but no states",
            p.dropout.rate);
  }
  return p;
}

Tensor bind_state(const char* name, const RecurrentProblem& p, cudnnTensorDescriptor_t desc, const void* data,
                  int size) {
  if (data == nullptr) return {.name = name};
  Tensor state = bind(name, desc, data);
  if (state.shape.rank > 3 && state.shape.elements(3) == 1) {  // PyTorch pads its descriptors to five axes.
    state.shape = {state.shape[0], state.shape[1], state.shape[2]};
  }
  const Shape expected{p.net.pseudo_layers(), p.batch.N, size};
  require(state.shape == expected, "{}Desc is {}, but must be {}: pseudo-layers, sequences and the state's size", name,
          state.shape, expected);
  require(state.type == p.net.type, "{}Desc is {}, but xDesc is {}", name, type_name(state.type),
          type_name(p.net.type));
  return state;
}

Tensor bind_h(const char* name, const RecurrentProblem& p, StateArguments given) {
  return bind_state(name, p, given.hDesc, given.h, p.net.P);
}

Tensor bind_c(const char* name, const RecurrentProblem& p, StateArguments given) {
  return bind_state(name, p, given.cDesc, p.net.cell == CUDNN_LSTM ? given.c : nullptr, p.net.H);
}

/// A problem line says `in_place` once, for h and c together.
Operand writes_c(Tensor& output, const Tensor& input) {
  const Operand operand = writes(output).if_given();
  return output.data == input.data ? operand.plain() : operand;
}

void describe_network(ProblemLine& line, const RecurrentProblem& p) {
  const auto& [steps, N, layout, lengths, first_rows] = p.batch;
  const Recurrent& net = p.net;
  line.start("rnn").add("cell", std::array{"relu", "tanh", "lstm", "gru"}[net.cell]);
  line.add("steps", fmt::to_string(steps));
  lengths ? line.add("lengths", fmt::to_string(fmt::join(lengths, lengths + N, ","))) : line.add("batch", Shape{N});
  line.add("order", layout).add("inputs", Shape{net.I}).add("hidden", Shape{net.H});
  if (net.projects()) line.add("projection", net.P);
  if (net.layers > 1) line.add("layers", net.layers);
  if (net.directions > 1) line.add("directions", net.directions);
  if (net.bias != CUDNN_RNN_DOUBLE_BIAS) line.add("bias", net.bias);
  if (net.clip != Clip{}) {
    line.add("clip", net.clip.high).add("clip_low", net.clip.low).flag("propagate", net.clip.propagate_nan);
  }
  if (p.dropout.rate > 0) line.add("dropout", p.dropout.rate);
  line.flag("skip", net.skip_input).add("math", std::array{"default", "tensor", "tensor", "fma"}[net.math]);
}

void describe_ends(ProblemLine& line, const Recurrent& net, std::initializer_list<Tensor> h,
                   std::initializer_list<Tensor> c, double fill) {
  const auto name_the_absent = [&](std::initializer_list<Tensor> states) {
    for (const Tensor& state : states) {
      if (state.data == nullptr) line.add(state.name, "0");
    }
  };
  name_the_absent(h);
  if (net.cell == CUDNN_LSTM) name_the_absent(c);
  if (fill != 0) line.add("fill", fill);
}

void describe(ProblemLine& line, const RecurrentForward& p) {
  describe_network(line, p);
  if (!p.training) line.add("train", "0");
  describe_ends(line, p.net, {p.hx, p.hy}, {p.cx, p.cy}, p.fill);
}

void describe(ProblemLine& line, const RecurrentBackwardData& p) {
  describe_network(line, p);
  describe_ends(line.add("pass", "backward_data"), p.net, {p.dhy, p.dhx}, {p.dcy, p.dcx}, p.fill);
}

void describe(ProblemLine& line, const RecurrentBackwardWeights& p) {
  describe_network(line, p);
  line.add("pass", "backward_weights").add(p.blend);
}

void run(const RecurrentArguments& given, Call call) {
  call.workspace = given.workspace;
  dispatch(given.handle, call);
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
  const RecurrentProblem common = validate(given, training, "w");
  RecurrentForward p{common,
                     given.x.bind("x", x),
                     bind_h("hx", common, first),
                     bind_c("cx", common, first),
                     given.y.bind("y", y),
                     bind_h("hy", common, last),
                     bind_c("cy", common, last),
                     given.y.fill};
  std::vector operands{reads(p.x),  reads(p.hx).if_given(),  reads(p.cx).if_given(), reads(p.w),
                       writes(p.y), writes(p.hy).if_given(), writes_c(p.cy, p.cx)};
  if (training) operands.push_back(writes(p.reserve).plain());
  if (p.dropout.rate > 0) operands.push_back(writes(p.dropout.states).plain());
  run(given, {p, operands, describe});
}

void run_backward_data(const RecurrentArguments& given, const void* dy, StateArguments last, void* dx,
                       StateArguments first) {
  const RecurrentProblem common = validate(given, true, "w");
  RecurrentBackwardData p{common,
                          given.y.bind("dy", dy),
                          bind_h("dhy", common, last),
                          bind_c("dcy", common, last),
                          given.x.bind("dx", dx),
                          bind_h("dhx", common, first),
                          bind_c("dcx", common, first),
                          given.x.fill};
  run(given, {p,
              {reads(p.dy), reads(p.dhy).if_given(), reads(p.dcy).if_given(), reads(p.w), writes(p.dx),
               writes(p.dhx).if_given(), writes_c(p.dcx, p.dcy), writes(p.reserve).plain()},
              describe});
}

void run_backward_weights(const RecurrentArguments& given, bool add) {
  RecurrentBackwardWeights p{validate(given, true, "dw"), {1, add ? 1.0 : 0.0}};
  run(given, {p, {writes(p.w), reads(p.reserve).plain()}, describe});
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
