#include "api/entry/recurrent/descriptors.hpp"

#include <climits>

namespace tierdnn {
namespace {

void require_positive(int size, const char* name) {
  require(size >= 1, "{} is {}, but must be at least 1", name, size);
}

Recurrent with_input(const RecurrentSettings& settings, cudnnDataType_t type, int inputs) {
  Recurrent net = settings.net;
  net.type = type;
  net.I = inputs;
  require_floating_point(type, "dataType");
  require_positive(inputs, "inputSize");
  require(settings.precision == type || settings.precision == wide_type(type), "mathPrec is {}, but the data is {}",
          type_name(settings.precision), type_name(type));
  require(!net.skip_input || net.I == net.H, "skip input needs equal input and hidden sizes, but they are {} and {}",
          net.I, net.H);

  // With the weights countable in an int, so is every size that is made from the network's.
  const double widest_input = std::max<double>(net.I, 1.0 * net.directions * net.P);
  const double bound = 1.0 * net.layers * net.directions * net.H * (net.gates() * (widest_input + net.P + 2) + net.P);
  require_support(bound <= INT_MAX, "the network has up to {:.0f} weights, which is 2^31 or more", bound);
  return net;
}

void set_clip(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode, Clip clip) {
  RecurrentSettings settings = settings_of(rnnDesc, "rnn");
  require_enumerator(clipMode, CUDNN_RNN_CLIP_MINMAX, "clipMode");
  const bool on = clipMode == CUDNN_RNN_CLIP_MINMAX;
  require(!on || clip.low <= clip.high, "lclip is {}, but must not exceed rclip, {}", clip.low, clip.high);
  settings.clip_mode = clipMode;
  settings.clip = clip;
  settings.net.clip = on && settings.net.cell == CUDNN_LSTM ? clip : Clip{};
  rnnDesc->settings = settings;
}

Clip get_clip(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode, double* lclip, double* rclip) {
  const RecurrentSettings& settings = settings_of(rnnDesc, "rnn");
  write_if_given(clipMode, settings.clip_mode);
  write_if_given(lclip, settings.clip.low);
  write_if_given(rclip, settings.clip.high);
  return settings.clip;
}

}  // namespace

SequenceData::SequenceData(cudnnDataType_t type, cudnnRNNDataLayout_t layout, int steps, int width,
                           std::vector<int> given_lengths)
    : type(type), layout(layout), steps(steps), width(width), lengths(std::move(given_lengths)) {
  require_floating_point(type, "dataType");
  require_enumerator(layout, CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, "layout");
  require_positive(steps, "maxSeqLength");
  require_positive(width, "vectorSize");
  const int N = static_cast<int>(lengths.size());
  require_support((steps + 1.0) * N <= INT_MAX, "{} steps of {} sequences are too many to count in 31 bits", steps, N);

  const bool is_packed = layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
  for (int n = 0; n < N; ++n) {
    require(lengths[n] >= 0 && lengths[n] <= steps, "seqLengthArray[{}] is {}, but must be 0 to maxSeqLength, {}", n,
            lengths[n], steps);
    if (!is_packed || n == 0) continue;
    require(lengths[n] <= lengths[n - 1],
            "seqLengthArray[{}] is {} and follows {}, but the packed layout needs the longest sequence first", n,
            lengths[n], lengths[n - 1]);
  }

  rows_ = steps * N;
  if (!is_packed || lengths.back() == steps) return;
  require(lengths.front() > 0, "every sequence is empty, so the packed layout holds nothing");
  rows_ = 0;
  for (int t = 0, live = N; t < steps; ++t) {
    while (live > 0 && lengths[live - 1] <= t) --live;
    first_rows_.push_back(rows_);
    rows_ += live;
  }
}

Sequences SequenceData::sequences() const {
  return {steps, static_cast<int>(lengths.size()), layout, std::ranges::min(lengths) < steps ? lengths.data() : nullptr,
          first_rows_.empty() ? nullptr : first_rows_.data()};
}

RecurrentSettings settings_for(cudnnRNNAlgo_t algo, cudnnRNNMode_t cellMode, cudnnDirectionMode_t dirMode,
                               cudnnRNNInputMode_t inputMode, cudnnDataType_t mathPrec, int hiddenSize, int numLayers,
                               cudnnDropoutDescriptor_t dropoutDesc) {
  require_enumerator(algo, CUDNN_RNN_ALGO_COUNT - 1, "algo");
  require_enumerator(cellMode, CUDNN_GRU, "cellMode");
  require_enumerator(dirMode, CUDNN_BIDIRECTIONAL, "dirMode");
  require_enumerator(inputMode, CUDNN_SKIP_INPUT, "inputMode");
  require_floating_point(mathPrec, "mathPrec");
  require_positive(hiddenSize, "hiddenSize");
  require_positive(numLayers, "numLayers");
  const Recurrent net{.cell = cellMode,
                      .layers = numLayers,
                      .directions = dirMode == CUDNN_BIDIRECTIONAL ? 2 : 1,
                      .H = hiddenSize,
                      .P = hiddenSize,
                      .bias = CUDNN_RNN_DOUBLE_BIAS,
                      .skip_input = inputMode == CUDNN_SKIP_INPUT};
  return {net, algo, mathPrec, dropoutDesc};
}

Recurrent network_of(cudnnRNNDescriptor_t rnnDesc) {
  const Recurrent& net = settings_of(rnnDesc, "rnn").net;
  require(net.I > 0, "rnnDesc has no input size; set it with cudnnSetRNNDescriptor_v8");
  return net;
}

Recurrent network_of(cudnnRNNDescriptor_t rnnDesc, cudnnDataType_t type, int inputs) {
  const RecurrentSettings& settings = settings_of(rnnDesc, "rnn");
  const Recurrent& net = settings.net;
  if (net.I == 0) return with_input(settings, type, inputs);
  require(type == net.type, "xDesc is {}, but rnnDesc is {}", type_name(type), type_name(net.type));
  require(inputs == net.I, "xDesc has vectors of {}, but the network's input size is {}", inputs, net.I);
  return net;
}

}  // namespace tierdnn

using namespace tierdnn;

cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* rnnDesc) { return create(rnnDesc); }

cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t rnnDesc) { return destroy(rnnDesc); }

cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t algo, cudnnRNNMode_t cellMode,
                                       cudnnRNNBiasMode_t biasMode, cudnnDirectionMode_t dirMode,
                                       cudnnRNNInputMode_t inputMode, cudnnDataType_t dataType,
                                       cudnnDataType_t mathPrec, cudnnMathType_t mathType, int32_t inputSize,
                                       int32_t hiddenSize, int32_t projSize, int32_t numLayers,
                                       cudnnDropoutDescriptor_t dropoutDesc, uint32_t auxFlags) {
  return entry([&] {
    REQUIRE_NON_NULL(rnnDesc);
    RecurrentSettings settings =
        settings_for(algo, cellMode, dirMode, inputMode, mathPrec, hiddenSize, numLayers, dropoutDesc);
    require_enumerator(biasMode, CUDNN_RNN_SINGLE_REC_BIAS, "biasMode");
    require_enumerator(mathType, CUDNN_FMA_MATH, "mathType");
    require(auxFlags <= CUDNN_RNN_PADDED_IO_ENABLED, "auxFlags is {}, but must be 0 or 1", auxFlags);
    require_positive(projSize, "projSize");
    require_support(projSize <= hiddenSize, "projSize is {}, but must be 1 to hiddenSize, {}", projSize, hiddenSize);
    require_support(projSize == hiddenSize || cellMode == CUDNN_LSTM,
                    "projSize is {} and hiddenSize {}, but only an LSTM has a projection", projSize, hiddenSize);
    settings.net.P = projSize;
    settings.net.bias = biasMode;
    settings.net.math = mathType;
    settings.net = with_input(settings, dataType, inputSize);
    settings.flags = auxFlags;
    rnnDesc->settings = settings;
  });
}

cudnnStatus_t cudnnGetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t* algo, cudnnRNNMode_t* cellMode,
                                       cudnnRNNBiasMode_t* biasMode, cudnnDirectionMode_t* dirMode,
                                       cudnnRNNInputMode_t* inputMode, cudnnDataType_t* dataType,
                                       cudnnDataType_t* mathPrec, cudnnMathType_t* mathType, int32_t* inputSize,
                                       int32_t* hiddenSize, int32_t* projSize, int32_t* numLayers,
                                       cudnnDropoutDescriptor_t* dropoutDesc, uint32_t* auxFlags) {
  return entry([&] {
    const Recurrent net = network_of(rnnDesc);
    const RecurrentSettings& settings = *rnnDesc->settings;
    write_if_given(algo, settings.algorithm);
    write_if_given(cellMode, net.cell);
    write_if_given(biasMode, net.bias);
    write_if_given(dirMode, net.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL);
    write_if_given(inputMode, net.skip_input ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT);
    write_if_given(dataType, net.type);
    write_if_given(mathPrec, settings.precision);
    write_if_given(mathType, net.math);
    write_if_given(inputSize, net.I);
    write_if_given(hiddenSize, net.H);
    write_if_given(projSize, net.P);
    write_if_given(numLayers, net.layers);
    write_if_given(dropoutDesc, settings.dropout);
    write_if_given(auxFlags, settings.flags);
  });
}

cudnnStatus_t cudnnRNNSetClip_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode,
                                 cudnnNanPropagation_t nanOption, double lclip, double rclip) {
  return entry([&] { set_clip(rnnDesc, clipMode, {lclip, rclip, propagates(nanOption)}); });
}

cudnnStatus_t cudnnRNNGetClip_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode,
                                 cudnnNanPropagation_t* nanOption, double* lclip, double* rclip) {
  return entry([&] { write_if_given(nanOption, nan_option(get_clip(rnnDesc, clipMode, lclip, rclip).propagate_nan)); });
}

cudnnStatus_t cudnnRNNSetClip_v9(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t clipMode, double lclip,
                                 double rclip) {
  return entry([&] { set_clip(rnnDesc, clipMode, {lclip, rclip}); });
}

cudnnStatus_t cudnnRNNGetClip_v9(cudnnRNNDescriptor_t rnnDesc, cudnnRNNClipMode_t* clipMode, double* lclip,
                                 double* rclip) {
  return entry([&] { get_clip(rnnDesc, clipMode, lclip, rclip); });
}

cudnnStatus_t cudnnBuildRNNDynamic(cudnnHandle_t handle, cudnnRNNDescriptor_t rnnDesc, int miniBatch) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    settings_of(rnnDesc, "rnn");
    require_positive(miniBatch, "miniBatch");
  });
}

cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* rnnDataDesc) { return create(rnnDataDesc); }

cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc) { return destroy(rnnDataDesc); }

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc, cudnnDataType_t dataType,
                                        cudnnRNNDataLayout_t layout, int maxSeqLength, int batchSize, int vectorSize,
                                        const int seqLengthArray[], void* paddingFill) {
  return entry([&] {
    REQUIRE_NON_NULL(rnnDataDesc, seqLengthArray);
    require_positive(batchSize, "batchSize");
    SequenceData data(dataType, layout, maxSeqLength, vectorSize, {seqLengthArray, seqLengthArray + batchSize});
    if (paddingFill) with_type(dataType, [&]<class T>() { data.fill = *static_cast<const T*>(paddingFill); });
    rnnDataDesc->settings = std::move(data);
  });
}

cudnnStatus_t cudnnGetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc, cudnnDataType_t* dataType,
                                        cudnnRNNDataLayout_t* layout, int* maxSeqLength, int* batchSize,
                                        int* vectorSize, int capacity, int seqLengthArray[], void* paddingFill) {
  return entry([&] {
    const SequenceData& data = settings_of(rnnDataDesc, "rnnData");
    const int N = static_cast<int>(data.lengths.size());
    write_if_given(dataType, data.type);
    write_if_given(layout, data.layout);
    write_if_given(maxSeqLength, data.steps);
    write_if_given(batchSize, N);
    write_if_given(vectorSize, data.width);
    if (seqLengthArray) std::copy_n(data.lengths.begin(), std::clamp(capacity, 0, N), seqLengthArray);
    with_type(data.type, [&]<class T>() { write_if_given(static_cast<T*>(paddingFill), narrow<T>(data.fill)); });
  });
}
