/// @file
/// An LSTM as a layer of the classifier.
#include <algorithm>
#include <cmath>

#include "tools/train/layers.hpp"

namespace tierdnn::tools {
namespace {

class Lstm : public Layer {
 public:
  Lstm(cudnnHandle_t handle, const Variable& input, int hidden, std::mt19937& random)
      : handle_(handle),
        x_(input),
        y_(handle, {input.value.sizes[0], 1, input.value.sizes[2], hidden}),
        last_(handle, {input.value.sizes[0], hidden, 1, 1}),
        w_(handle, {1, describe_network(hidden), 1, 1}) {
    // An NCHW image with one channel already is a sequence of rows, in the batch-major layout.
    const auto [N, C, H, W] = input.value.sizes;
    const std::vector<int> lengths(N, H);
    constexpr cudnnRNNDataLayout_t layout = CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
    check(cudnnSetRNNDataDescriptor(x_data_, CUDNN_DATA_FLOAT, layout, H, N, W, lengths.data(), nullptr));
    check(cudnnSetRNNDataDescriptor(y_data_, CUDNN_DATA_FLOAT, layout, H, N, hidden, lengths.data(), nullptr));
    check(
        cudnnSetTensorNdDescriptorEx(state_, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 3, std::array{1, N, hidden}.data()));

    std::size_t work_bytes = 0, reserve_bytes = 0;
    check(cudnnGetRNNTempSpaceSizes(handle, rnn_, CUDNN_FWD_MODE_TRAINING, x_data_, &work_bytes, &reserve_bytes));
    work_ = Memory(handle, work_bytes);
    reserve_ = Memory(handle, reserve_bytes);
    initialise_weights(hidden, random);
  }

  std::string name() const override { return "LSTM"; }
  const Variable& output() const override { return last_; }
  std::vector<const Variable*> parameters() const override { return {&w_}; }

  // [passes]
  void forward() const override {
    check(cudnnRNNForward(handle_, rnn_, CUDNN_FWD_MODE_TRAINING, nullptr, x_data_, x_.value.data(), y_data_,
                          y_.value.data(), state_, nullptr, last_.value.data(), state_, nullptr, nullptr,
                          weight_bytes(), w_.value.data(), work_.bytes(), work_.data(), reserve_.bytes(),
                          reserve_.data()));
  }

  /// Only the last state is used, so dy stays 0 and the gradient comes in as dhy.
  void backward() const override {
    check(cudnnRNNBackwardData_v8(handle_, rnn_, nullptr, y_data_, y_.value.data(), y_.gradient.data(), x_data_,
                                  x_.gradient.data(), state_, nullptr, last_.gradient.data(), nullptr, state_, nullptr,
                                  nullptr, nullptr, weight_bytes(), w_.value.data(), work_.bytes(), work_.data(),
                                  reserve_.bytes(), reserve_.data()));
    check(cudnnRNNBackwardWeights_v8(handle_, rnn_, CUDNN_WGRAD_MODE_SET, nullptr, x_data_, x_.value.data(), state_,
                                     nullptr, y_data_, y_.value.data(), weight_bytes(), w_.gradient.data(),
                                     work_.bytes(), work_.data(), reserve_.bytes(), reserve_.data()));
  }
  // [passes]

 private:
  /// Returns the number of weights. With TF32, tier 2 would differ from the others in the fourth digit.
  int describe_network(int hidden) const {
    check(cudnnSetRNNDescriptor_v8(rnn_, CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_SINGLE_INP_BIAS,
                                   CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT,
                                   CUDNN_FMA_MATH, x_.value.sizes[3], hidden, hidden, 1, nullptr,
                                   CUDNN_RNN_PADDED_IO_ENABLED));
    std::size_t bytes = 0;
    check(cudnnGetRNNWeightSpaceSize(handle_, rnn_, &bytes));
    return static_cast<int>(bytes / sizeof(float));
  }

  std::size_t weight_bytes() const { return w_.value.count() * sizeof(float); }

  /// The forget gate starts well open, or the first rows would be forgotten before anything is learnt from them.
  void initialise_weights(int hidden, std::mt19937& random) const {
    const float bound = 1 / std::sqrt(static_cast<float>(hidden));
    std::vector<float> weights(w_.value.count());
    std::ranges::generate(weights, [&] { return std::uniform_real_distribution<float>(-bound, bound)(random); });
    constexpr int forget_gate = 1;
    void* bias = nullptr;
    check(cudnnGetRNNWeightParams(handle_, rnn_, 0, weight_bytes(), weights.data(), forget_gate, nullptr, nullptr,
                                  nullptr, &bias));
    std::fill_n(static_cast<float*>(bias), hidden, 2.0F);
    w_.value.write(weights);
  }

  cudnnHandle_t handle_;
  Owned<cudnnRNNStruct> rnn_{cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor};
  Owned<cudnnRNNDataStruct> x_data_{cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor};
  Owned<cudnnRNNDataStruct> y_data_{cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor};
  Owned<cudnnTensorStruct> state_{cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor};
  const Variable& x_;
  Variable y_, last_, w_;
  Memory work_{handle_, 0}, reserve_{handle_, 0};
};

}  // namespace

std::unique_ptr<Layer> lstm(cudnnHandle_t handle, const Variable& x, int hidden, std::mt19937& random) {
  return std::make_unique<Lstm>(handle, x, hidden, random);
}

}  // namespace tierdnn::tools
