/// @file
/// The recurrent calls' two generations, their descriptors and their refusals.
#include <array>
#include <deque>

#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

using Floats = std::vector<float>;

Floats seeded(const char* name, std::size_t count) {
  Floats floats;
  for (const double value : seeded_values(name, static_cast<std::int64_t>(count), "normal"))
    floats.push_back(static_cast<float>(value / 4));
  return floats;
}

constexpr int inputs = 3, hidden = 8, layers = 2, sweeps = 2 * layers, steps = 4, batch = 3, rows = 7;
constexpr std::array lengths{4, 2, 1};
constexpr std::array live_at_step{3, 2, 1, 1};
constexpr std::size_t states = std::size_t{sweeps} * batch * hidden;

struct Outputs {
  bool operator==(const Outputs&) const = default;
  Floats y = Floats(std::size_t{rows} * 2 * hidden), inferred = y, dx = Floats(std::size_t{rows} * inputs);
  Floats hy = Floats(states), cy = hy, dhx = hy, dcx = hy, dw;
};

/// A bidirectional LSTM of two layers with dropout, on host memory, ready for cuDNN 9's calls.
struct Lstm {
  explicit Lstm(int tier = 0) : handle(tier) {
    std::size_t bytes = 0;
    check(cudnnDropoutGetStatesSize(handle, &bytes));
    dropout_states.resize(bytes);
    check(cudnnSetDropoutDescriptor(dropout, handle, 0.25F, dropout_states.data(), bytes, 7));
    check(set(hidden));
    check(describe(x_data, inputs, lengths));
    check(describe(y_data, 2 * hidden, lengths));
    check(cudnnGetRNNWeightSpaceSize(handle, rnn, &weight_bytes));
    check(cudnnGetRNNTempSpaceSizes(handle, rnn, CUDNN_FWD_MODE_TRAINING, x_data, &work_bytes, &reserve_bytes));
    work.resize(4 * work_bytes);  // Enough for inference too.
    reserve.resize(reserve_bytes);
    w = seeded("w", weight_bytes / sizeof(float));
    out.dw = seeded("dw", w.size());
  }

  cudnnStatus_t set(int projection, cudnnRNNMode_t cell = CUDNN_LSTM, cudnnRNNInputMode_t input = CUDNN_LINEAR_INPUT,
                    cudnnRNNBiasMode_t bias = CUDNN_RNN_DOUBLE_BIAS) const {
    return cudnnSetRNNDescriptor_v8(rnn, CUDNN_RNN_ALGO_STANDARD, cell, bias, CUDNN_BIDIRECTIONAL, input,
                                    CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, CUDNN_DEFAULT_MATH, inputs, hidden, projection,
                                    layers, dropout, 0);
  }

  static cudnnStatus_t describe(cudnnRNNDataDescriptor_t data, int width, std::array<int, batch> given) {
    return cudnnSetRNNDataDescriptor(data, CUDNN_DATA_FLOAT, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED, steps, batch,
                                     width, given.data(), nullptr);
  }

  cudnnStatus_t forward() {
    return cudnnRNNForward(handle, rnn, CUDNN_FWD_MODE_TRAINING, nullptr, x_data, x.data(), y_data, out.y.data(), state,
                           hx.data(), out.hy.data(), state, cx.data(), out.cy.data(), weight_bytes, w.data(),
                           work_bytes, work.data(), reserve_bytes, reserve.data());
  }

  cudnnStatus_t backward_data() {
    return cudnnRNNBackwardData_v8(handle, rnn, nullptr, y_data, out.y.data(), dy.data(), x_data, out.dx.data(), state,
                                   hx.data(), dhy.data(), out.dhx.data(), state, cx.data(), dcy.data(), out.dcx.data(),
                                   weight_bytes, w.data(), work_bytes, work.data(), reserve_bytes, reserve.data());
  }

  cudnnStatus_t backward_weights() {
    return cudnnRNNBackwardWeights_v8(handle, rnn, CUDNN_WGRAD_MODE_ADD, nullptr, x_data, x.data(), state, hx.data(),
                                      y_data, out.y.data(), weight_bytes, out.dw.data(), work_bytes, work.data(),
                                      reserve_bytes, reserve.data());
  }

  const OnTier handle;
  const decltype(OWNED(RNN)) rnn;
  const decltype(OWNED(RNNData)) x_data, y_data;
  const decltype(OWNED(Dropout)) dropout;
  const TensorDescriptor state{{sweeps, batch, hidden}};
  std::size_t weight_bytes = 0, work_bytes = 0, reserve_bytes = 0;
  std::vector<char> dropout_states, work, reserve;
  Outputs out;
  Floats w, x = seeded("x", out.dx.size()), dy = seeded("dy", out.y.size());
  Floats hx = seeded("hx", states), cx = seeded("cx", states), dhy = seeded("dhy", states), dcy = seeded("dcy", states);
};

/// cuDNN 7's description of a batch.
struct Steps {
  Steps(int width, std::array<int, steps> live) {
    for (const int count : live) descs.push_back(owners.emplace_back(Dims{count, width, 1}));
  }
  operator const cudnnTensorDescriptor_t*() const { return descs.data(); }

  std::deque<TensorDescriptor> owners;
  std::vector<cudnnTensorDescriptor_t> descs;
};

/// The same network, described for cuDNN 7's calls.
struct OldLstm : Lstm {
  explicit OldLstm(int tier = 0) : Lstm(tier) {
    check(cudnnSetRNNDescriptor(handle, rnn, hidden, layers, dropout, CUDNN_LINEAR_INPUT, CUDNN_BIDIRECTIONAL,
                                CUDNN_LSTM, CUDNN_RNN_ALGO_PERSIST_DYNAMIC, CUDNN_DATA_FLOAT));
    check(cudnnGetRNNParamsSize(handle, rnn, xs[0], &weight_bytes, CUDNN_DATA_FLOAT));
    const std::array dims{static_cast<int>(weight_bytes / sizeof(float)), 1, 1};
    check(cudnnSetFilterNdDescriptor(filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 3, dims.data()));
    check(cudnnGetRNNWorkspaceSize(handle, rnn, steps, xs, &work_bytes));
    check(cudnnGetRNNTrainingReserveSize(handle, rnn, steps, xs, &reserve_bytes));
    work.resize(work_bytes);
  }

  const Steps xs{inputs, live_at_step}, ys{2 * hidden, live_at_step};
  const decltype(OWNED(Filter)) filter;
};

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("rnn: cuDNN 7's calls give the same bits as cuDNN 9's") {
    for (const int tier : {0, 1, 2}) {
      Lstm now(tier);
      check(cudnnBuildRNNDynamic(now.handle, now.rnn, batch));
      check(cudnnRNNForward(now.handle, now.rnn, CUDNN_FWD_MODE_INFERENCE, nullptr, now.x_data, now.x.data(),
                            now.y_data, now.out.inferred.data(), now.state, now.hx.data(), nullptr, now.state,
                            now.cx.data(), nullptr, now.weight_bytes, now.w.data(), now.work.size(), now.work.data(), 0,
                            nullptr));
      check(now.forward());
      check(now.backward_data());
      check(now.backward_weights());

      OldLstm old(tier);
      Outputs& out = old.out;
      cudnnTensorDescriptor_t state = old.state;
      cudnnPersistentRNNPlan_t plan = nullptr;
      check(cudnnCreatePersistentRNNPlan(old.rnn, batch, CUDNN_DATA_FLOAT, &plan));
      check(cudnnSetPersistentRNNPlan(old.rnn, plan));
      check(cudnnRNNForwardInference(old.handle, old.rnn, steps, old.xs, old.x.data(), state, old.hx.data(), state,
                                     old.cx.data(), old.filter, old.w.data(), old.ys, out.inferred.data(), nullptr,
                                     nullptr, nullptr, nullptr, old.work.data(), old.work_bytes));
      check(cudnnRNNForwardTraining(old.handle, old.rnn, steps, old.xs, old.x.data(), state, old.hx.data(), state,
                                    old.cx.data(), old.filter, old.w.data(), old.ys, out.y.data(), state, out.hy.data(),
                                    state, out.cy.data(), old.work.data(), old.work_bytes, old.reserve.data(),
                                    old.reserve_bytes));
      check(cudnnRNNBackwardData(old.handle, old.rnn, steps, old.ys, out.y.data(), old.ys, old.dy.data(), state,
                                 old.dhy.data(), state, old.dcy.data(), old.filter, old.w.data(), state, old.hx.data(),
                                 state, old.cx.data(), old.xs, out.dx.data(), state, out.dhx.data(), state,
                                 out.dcx.data(), old.work.data(), old.work_bytes, old.reserve.data(),
                                 old.reserve_bytes));
      check(cudnnRNNBackwardWeights(old.handle, old.rnn, steps, old.xs, old.x.data(), state, old.hx.data(), old.ys,
                                    out.y.data(), old.work.data(), old.work_bytes, old.filter, out.dw.data(),
                                    old.reserve.data(), old.reserve_bytes));
      check(cudnnDestroyPersistentRNNPlan(plan));
      CHECK(out == now.out);
      CHECK(out.y != out.inferred);
    }
  }

  TEST_CASE("rnn: both generations find the same matrices and biases") {
    const Lstm now;
    const OldLstm old;
    const TensorDescriptor shape;
    const auto old_shape = OWNED(Filter);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      for (int id = 0; id < 8; ++id) {
        void *matrix = nullptr, *bias = nullptr, *old_matrix = nullptr, *old_bias = nullptr;
        check(cudnnGetRNNWeightParams(now.handle, now.rnn, sweep, now.weight_bytes, now.w.data(), id, shape, &matrix,
                                      nullptr, &bias));
        check(cudnnGetRNNLinLayerBiasParams(old.handle, old.rnn, sweep, old.xs[0], old.filter, now.w.data(), id,
                                            old_shape, &old_bias));
        check(cudnnGetRNNLinLayerMatrixParams(old.handle, old.rnn, sweep, old.xs[0], old.filter, now.w.data(), id,
                                              old_shape, &old_matrix));
        CHECK((matrix == old_matrix && bias == old_bias));

        std::array<int, 3> dims{};
        cudnnDataType_t type{};
        cudnnTensorFormat_t format{};
        int rank = 0;
        check(cudnnGetFilterNdDescriptor(old_shape, 3, &type, &format, &rank, dims.data()));
        CHECK(dims == std::array{1, hidden, id >= 4 ? hidden : sweep < 2 ? inputs : 2 * hidden});
      }
    }
  }

  TEST_CASE("rnn: a state's descriptor may end in axes of size 1") {
    Lstm plain, padded;
    check(cudnnSetTensorNdDescriptorEx(padded.state, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 5,
                                       std::array{sweeps, batch, hidden, 1, 1}.data()));
    for (Lstm* net : {&plain, &padded}) {
      check(net->forward());
      check(net->backward_data());
    }
    CHECK(padded.out == plain.out);
  }

  TEST_CASE("rnn: descriptors read back as they were set") {
    const Lstm net;
    check(net.set(5));
    check(cudnnRNNSetClip_v9(net.rnn, CUDNN_RNN_CLIP_MINMAX, -1, 2));
    cudnnRNNMode_t cell{};
    int input_size = 0, projection = 0;
    cudnnDropoutDescriptor_t dropout = nullptr;
    check(cudnnGetRNNDescriptor_v8(net.rnn, nullptr, &cell, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                                   &input_size, nullptr, &projection, nullptr, &dropout, nullptr));
    CHECK((cell == CUDNN_LSTM && input_size == inputs && projection == 5 && dropout == net.dropout));
    cudnnRNNClipMode_t mode{};
    cudnnNanPropagation_t nan{};
    double low = 0, high = 0;
    check(cudnnRNNGetClip_v8(net.rnn, &mode, &nan, &low, &high));
    CHECK((mode == CUDNN_RNN_CLIP_MINMAX && nan == CUDNN_PROPAGATE_NAN && low == -1 && high == 2));

    std::array given{-1, -1, -1};
    float fill = 1;
    check(
        cudnnGetRNNDataDescriptor(net.x_data, nullptr, nullptr, nullptr, nullptr, &input_size, 2, given.data(), &fill));
    CHECK((given == std::array{4, 2, -1} && input_size == inputs && fill == 0));
  }

  TEST_CASE("rnn: bad lengths and sizes are refused") {
    const Lstm net;
    check_refused(Lstm::describe(net.x_data, inputs, {4, 2, -1}), "seqLengthArray[2] is -1, but must be 0 to");
    check_refused(Lstm::describe(net.x_data, inputs, {5, 2, 1}), "is 5, but must be 0 to maxSeqLength, 4");
    check_refused(Lstm::describe(net.x_data, inputs, {2, 4, 1}), "the packed layout needs the longest sequence first");
    check_refused(net.set(9), "projSize is 9, but must be 1 to hiddenSize, 8", CUDNN_STATUS_NOT_SUPPORTED);
    check_refused(net.set(4, CUDNN_GRU), "only an LSTM has a projection", CUDNN_STATUS_NOT_SUPPORTED);
    check_refused(net.set(8, CUDNN_GRU, CUDNN_SKIP_INPUT), "skip input needs equal input and hidden sizes");
    check_refused(cudnnRNNSetClip_v9(net.rnn, CUDNN_RNN_CLIP_MINMAX, 1, 0), "lclip is 1, but must not exceed");
    check_refused(cudnnGetRNNWeightParams(net.handle, net.rnn, sweeps, net.weight_bytes, net.w.data(), 0, nullptr,
                                          nullptr, nullptr, nullptr),
                  "pseudoLayer");
    check_refused("rnn cell=lstm steps=1 batch=1 inputs=1 hidden=30000", "2^31 or more", CUDNN_STATUS_NOT_SUPPORTED);

    const OldLstm old;
    std::size_t bytes = 0;
    check_refused(cudnnGetRNNWorkspaceSize(old.handle, old.rnn, steps, Steps(inputs, {3, 1, 2, 1}), &bytes),
                  "xDesc[2] has 2 sequences and follows 1");
    check_refused(cudnnGetRNNWeightSpaceSize(old.handle, old.rnn, &bytes), "has no input size");
  }

  TEST_CASE("rnn: small spaces and mismatched descriptors are refused, and nothing is written") {
    Lstm net;
    const Outputs before = net.out;
    const auto check_all_passes = [&](const char* words) {
      for (const auto pass : {&Lstm::forward, &Lstm::backward_data, &Lstm::backward_weights})
        check_refused((net.*pass)(), words);
    };
    for (const auto& [bytes, words] : {std::pair{&net.weight_bytes, "the weight space has"},
                                       {&net.work_bytes, "the workspace has"},
                                       {&net.reserve_bytes, "the reserve space has"}}) {
      --*bytes;
      check_all_passes(words);
      ++*bytes;
    }
    check(Lstm::describe(net.y_data, hidden, lengths));
    check_all_passes("yDesc has vectors of 8, but the network gives 16");
    check(Lstm::describe(net.y_data, 2 * hidden, {4, 2, 2}));
    check_all_passes("the sequence lengths of xDesc");
    check(Lstm::describe(net.y_data, 2 * hidden, lengths));
    check(cudnnSetTensorNdDescriptorEx(net.state, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 3,
                                       std::array{layers, batch, hidden}.data()));
    check_refused(net.forward(), "hxDesc is 2x3x8, but must be 4x3x8");
    CHECK(net.out == before);
  }
}
