/// @file
/// Problem lines for recurrent networks.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tools/common/bad_input.hpp"
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

enum class Pass { forward, backward_data, backward_weights };

/// The sizes that a line gives.
struct Sizes {
  explicit Sizes(const Line& line)
      : cell(line.choice<cudnnRNNMode_t>("cell", {"relu", "tanh", "lstm", "gru"})),
        inputs(line.integer("inputs")),
        hidden(line.integer("hidden")),
        projection(line.integer("projection", hidden)),
        layers(line.integer("layers", 1)),
        directions(line.choice<int>("directions", {"1", "2"}, "1") + 1),
        order(line.choice<cudnnRNNDataLayout_t>("order", {"0", "1", "2"}, "1")) {
    if (line.has("lengths")) {
      lengths = line.integers("lengths");
      if (lengths.empty()) reject("lengths must have a number for each sequence");
      steps = line.integer("steps", std::ranges::max(lengths));
    } else {
      steps = line.integer("steps");
      count_of({steps, line.integer("batch")});
      lengths.assign(line.integer("batch"), steps);
    }
    count_of({steps, batch()});
  }

  int batch() const { return static_cast<int>(lengths.size()); }
  int live_steps() const { return std::accumulate(lengths.begin(), lengths.end(), 0); }
  int rows() const { return order == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED ? live_steps() : steps * batch(); }

  cudnnRNNMode_t cell;
  int inputs, hidden, projection, layers, directions;
  cudnnRNNDataLayout_t order;
  int steps;
  Dims lengths;
};

/// What goes into a pass or comes out of it: the vectors of all steps, and the states at one end.
struct Side {
  void* vectors;
  Argument h, c;
};

/// The descriptors and spaces for one of cuDNN's algorithms, and the calls that use them.
class RecurrentCalls {
 public:
  RecurrentCalls(Trial& trial, const Sizes& sizes, int algorithm, bool training)
      : t(trial), mode_(training ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE) {
    const Line& line = t.line;
    const auto math =
        line.choice<int>("math", {"default", "tensor", "fma"}, element_type(t.type).bytes == 2 ? "tensor" : "fma");
    allows_tf32 = t.type == CUDNN_DATA_FLOAT && math != 2;
    const bool padded = sizes.order != CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
    CALL(t.library, cudnnSetRNNDescriptor_v8, rnn_, static_cast<cudnnRNNAlgo_t>(algorithm), sizes.cell,
         line.choice<cudnnRNNBiasMode_t>("bias", {"0", "1", "2", "3"}, "2"),
         sizes.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
         line.flag("skip") ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT, t.type, t.wide_type,
         std::array{CUDNN_DEFAULT_MATH, CUDNN_TENSOR_OP_MATH, CUDNN_FMA_MATH}[math], sizes.inputs, sizes.hidden,
         sizes.projection, sizes.layers, dropout(),
         padded ? CUDNN_RNN_PADDED_IO_ENABLED : CUDNN_RNN_PADDED_IO_DISABLED);
    if (line.has("clip")) {
      const double high = line.number("clip");
      CALL(t.library, cudnnRNNSetClip_v8, rnn_, CUDNN_RNN_CLIP_MINMAX, nan_option(t), line.number("clip_low", -high),
           high);
    }
    CALL(t.library, cudnnGetRNNWeightSpaceSize, t.handle, rnn_, &weight_bytes);

    x_data_ = describe_batch(sizes, sizes.inputs);
    y_data_ = describe_batch(sizes, sizes.directions * sizes.projection);
    h_desc_ = describe_state(sizes, sizes.projection);
    c_desc_ = describe_state(sizes, sizes.hidden);
    lengths_ = static_cast<int*>(t.scratch(sizeof(int) * sizes.batch()).data);
    if (!t.library.is_tierdnn()) {  // Only NVIDIA's library reads them.
      check(tierdnnMemcpy(Handle(), lengths_, sizes.lengths.data(), sizeof(int) * sizes.batch()));
    }

    CALL(t.library, cudnnGetRNNTempSpaceSizes, t.handle, rnn_, mode_, x_data_, &work_.bytes, &reserve_.bytes);
    work_ = t.scratch(work_.bytes);
    reserve_ = t.scratch(reserve_.bytes);
  }

  void forward(const Side& in, const void* w, const Side& out) const {
    CALL(t.library, cudnnRNNForward, t.handle, rnn_, mode_, lengths_, x_data_, in.vectors, y_data_, out.vectors,
         shared(in.h, out.h, h_desc_), in.h.data, out.h.data, shared(in.c, out.c, c_desc_), in.c.data, out.c.data,
         weight_bytes, w, work_.bytes, work_.data, reserve_.bytes, reserve_.data);
  }

  void backward_data(const Side& in, const void* w, const Side& out, const Side& d_out, const Side& d_in) const {
    CALL(t.library, cudnnRNNBackwardData_v8, t.handle, rnn_, lengths_, y_data_, out.vectors, d_out.vectors, x_data_,
         d_in.vectors, shared(d_out.h, d_in.h, h_desc_), in.h.data, d_out.h.data, d_in.h.data,
         shared(d_out.c, d_in.c, c_desc_), in.c.data, d_out.c.data, d_in.c.data, weight_bytes, w, work_.bytes,
         work_.data, reserve_.bytes, reserve_.data);
  }

  void backward_weights(const Side& in, const Side& out, cudnnWgradMode_t mode, void* dw) const {
    CALL(t.library, cudnnRNNBackwardWeights_v8, t.handle, rnn_, mode, lengths_, x_data_, in.vectors,
         shared(in.h, out.h, h_desc_), in.h.data, y_data_, out.vectors, weight_bytes, dw, work_.bytes, work_.data,
         reserve_.bytes, reserve_.data);
  }

  std::size_t weight_bytes = 0;
  bool allows_tf32;

 private:
  /// A call has one descriptor for a state at both ends.
  static cudnnTensorDescriptor_t shared(Argument first, Argument second, cudnnTensorDescriptor_t otherwise) {
    return first.data ? first.desc : second.data ? second.desc : otherwise;
  }

  cudnnDropoutDescriptor_t dropout() const {
    if (!t.line.has("dropout")) return nullptr;
    cudnnDropoutDescriptor_t desc = NEW_DESCRIPTOR(t, Dropout);
    std::size_t bytes = 0;
    CALL(t.library, cudnnDropoutGetStatesSize, t.handle, &bytes);
    CALL(t.library, cudnnSetDropoutDescriptor, desc, t.handle, static_cast<float>(t.line.number("dropout")),
         t.scratch(bytes).data, bytes, t.line.integer("seed", 1));
    return desc;
  }

  cudnnRNNDataDescriptor_t describe_batch(const Sizes& sizes, int width) const {
    cudnnRNNDataDescriptor_t desc = NEW_DESCRIPTOR(t, RNNData);
    alignas(double) std::array<std::byte, sizeof(double)> fill{};
    element_type(t.type).encode(t.line.number("fill", 0), fill.data());
    CALL(t.library, cudnnSetRNNDataDescriptor, desc, t.type, sizes.order, sizes.steps, sizes.batch(), width,
         sizes.lengths.data(), fill.data());
    return desc;
  }

  cudnnTensorDescriptor_t describe_state(const Sizes& sizes, int width) const {
    const Dims dims{sizes.layers * sizes.directions, sizes.batch(), width};
    count_of(dims);
    return t.describe({t.type, dims, strides_of(dims, "nchw")});
  }

  Trial& t;
  cudnnForwardMode_t mode_;
  cudnnRNNDescriptor_t rnn_ = NEW_DESCRIPTOR(t, RNN);
  cudnnRNNDataDescriptor_t x_data_, y_data_;
  cudnnTensorDescriptor_t h_desc_, c_desc_;
  int* lengths_;
  Scratch work_{}, reserve_{};
};

/// A pass's tensors. Only those that the line's own pass writes count as results.
class Tensors {
 public:
  Tensors(Trial& trial, const Sizes& sizes) : t(trial), sizes_(sizes) {}

  /// For what has no strides of its own.
  void* packed(const std::string& name, const Dims& dims, Trial::Options options) const {
    options.layout = t.layout == "shifted" ? "shifted" : "nchw";
    const Arrangement arrangement = t.arrange(name, dims, options);
    if (arrangement.strides != strides_of(dims, "nchw") || arrangement.type != t.type) {
      reject("{} must be packed, and of the line's type", name);
    }
    return t.input(name, dims, options).data;
  }

  /// Small enough that the gates do not saturate, and that errors do not grow from step to step.
  void* weights(int count) const {
    void* w = packed("w", {1, 1, count}, {.data = "normal"});
    Values values = t.buffer("w").read();
    for (double& value : values) value *= 0.7 / std::sqrt(sizes_.hidden);
    t.buffer("w").write(values);
    return w;
  }

  /// A pass from the names `from` to the names `to`, which are the vectors', h's and c's.
  using Names = std::array<std::string, 3>;
  std::pair<Side, Side> sides(const Names& from, int from_width, const Names& to, int to_width, bool judged) const {
    const auto [h_in, h_out] = state(from[1], to[1], sizes_.projection, judged);
    const auto [c_in, c_out] =
        sizes_.cell == CUDNN_LSTM ? state(from[2], to[2], sizes_.hidden, judged) : std::pair<Argument, Argument>{};
    return {{packed(from[0], {sizes_.rows(), from_width}, {}), h_in, c_in},
            {packed(to[0], {sizes_.rows(), to_width}, {.data = "unset", .written = judged}), h_out, c_out}};
  }

 private:
  std::pair<Argument, Argument> state(const std::string& from, const std::string& to, int width, bool judged) const {
    const Dims dims{sizes_.layers * sizes_.directions, sizes_.batch(), width};
    const auto present = [&](const std::string& name) { return t.line.integer(name, t.line.integer("state", 1)) != 0; };
    const bool has_input = present(from), has_output = present(to);
    const bool in_place = judged && has_input && has_output && t.in_place();
    if (has_input && has_output && t.arrange(from, dims, {}).strides != t.arrange(to, dims, {}).strides) {
      reject("{} and {} share a descriptor, so they must have the same strides", from, to);
    }
    const Argument input = has_input ? t.input(from, dims, {.written = in_place}) : Argument{};
    if (in_place) return {input, input};
    return {input, has_output ? t.input(to, dims, {.data = "unset", .written = judged}) : Argument{}};
  }

  Trial& t;
  const Sizes& sizes_;
};

/// Runs a pass that fills the reserve space for a later one, on the tier that the option `key` names.
void prepare_on(Trial& t, const char* key, const std::function<void()>& call) {
  const auto tier = t.line.choice<int>(key, {"0", "1", "2"}, "0");
  t.prepare([&] {
    if (t.library.is_tierdnn()) check(tierdnnSetTier(t.handle, tier));
    call();
  });
}

Work rnn(Trial& t) {
  const Sizes sizes(t.line);
  const auto pass = t.line.choice<Pass>("pass", {"forward", "backward_data", "backward_weights"}, "forward");
  const bool training = pass != Pass::forward || t.line.integer("train", 1) != 0;
  const RecurrentCalls standard(t, sizes, CUDNN_RNN_ALGO_STANDARD, training);
  const int weight_count = static_cast<int>(standard.weight_bytes / element_type(t.type).bytes);
  const int inputs = sizes.inputs, outputs = sizes.directions * sizes.projection;

  const Tensors tensors(t, sizes);
  void *w = tensors.weights(weight_count), *dw = nullptr;
  Side in, out, d_out{}, d_in{};
  std::tie(in, out) = tensors.sides({"x", "hx", "cx"}, inputs, {"y", "hy", "cy"}, outputs, pass == Pass::forward);
  if (pass != Pass::forward) {
    std::tie(d_out, d_in) =
        tensors.sides({"dy", "dhy", "dcy"}, outputs, {"dx", "dhx", "dcx"}, inputs, pass == Pass::backward_data);
  }
  const bool adds = pass == Pass::backward_weights && t.line.choice<int>("beta", {"0", "1"}, "0") == 1;
  if (pass == Pass::backward_weights)
    dw = tensors.packed("dw", {1, 1, weight_count}, {.data = adds ? "normal" : "unset", .written = true});

  const auto way_through = [&](const RecurrentCalls& network) -> std::function<void()> {
    const auto forward = [=] { network.forward(in, w, out); };
    const auto backward_data = [=] { network.backward_data(in, w, out, d_out, d_in); };
    if (pass == Pass::forward) return forward;
    prepare_on(t, "forward_tier", forward);
    if (pass == Pass::backward_data) return backward_data;
    prepare_on(t, "data_tier", backward_data);
    return [=] { network.backward_weights(in, out, adds ? CUDNN_WGRAD_MODE_ADD : CUDNN_WGRAD_MODE_SET, dw); };
  };

  // The state is rounded at every step, so a 16-bit result may be a few units off in its last place.
  const double tolerance = element_type(t.type).bytes == 2 ? 3 * element_type(t.type).tolerance
                           : standard.allows_tf32          ? 0x1p-8
                                                           : 0;
  Work work{std::array{"rnn_forward", "rnn_backward_data", "rnn_backward_weights"}[static_cast<int>(pass)],
            {way_through(standard)},
            2.0 * sizes.live_steps() * weight_count,
            tolerance};

  // NVIDIA's persistent algorithms race too. Only a call shows whether one takes the problem, so it must be repeatable.
  if (t.library.is_tierdnn() || t.in_place() || adds) return work;
  for (const int algorithm : {CUDNN_RNN_ALGO_PERSIST_STATIC, CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H}) {
    try {
      const std::function<void()> way = way_through(RecurrentCalls(t, sizes, algorithm, training));
      way();
      work.ways.push_back(way);
    } catch (const Error&) {
      continue;
    }
  }
  return work;
}

}  // namespace

Lines recurrent_lines() { return {{"rnn", rnn}}; }

}  // namespace tierdnn::tools
