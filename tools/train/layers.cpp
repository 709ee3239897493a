#include "tools/train/layers.hpp"

#include <algorithm>
#include <cmath>

namespace tierdnn::tools {
namespace {

class LayerBetween : public Layer {
 public:
  const Variable& output() const override { return output_; }

 protected:
  LayerBetween(cudnnHandle_t handle, const Variable& input, Sizes output_sizes)
      : handle(handle),
        output_(handle, output_sizes),
        x(input.value),
        dx(input.gradient),
        y(output_.value),
        dy(output_.gradient) {}

  cudnnHandle_t handle;
  Variable output_;
  const Tensor &x, &dx, &y, &dy;
};

class Convolution : public LayerBetween {
 public:
  Convolution(cudnnHandle_t handle, const Variable& input, Sizes filter, bool is_first, std::mt19937& random)
      : LayerBetween(handle, input, output_sizes(input.value.sizes, filter)),
        w_(handle, filter),
        bias_(handle, {1, filter[0], 1, 1}),
        is_first_(is_first) {
    check(cudnnSetFilterNdDescriptor(filter_, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, 4, filter.data()));
    check(cudnnSetConvolution2dDescriptor(conv_, 0, 0, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    check(cudnnSetConvolutionMathType(conv_, CUDNN_FMA_MATH));  // With TF32, tier 2 would differ in the fourth digit.

    check(cudnnGetConvolutionForwardAlgorithm_v7(handle, x.desc, filter_, conv_, y.desc, 1, nullptr, &for_y_));
    check(cudnnGetConvolutionBackwardDataAlgorithm_v7(handle, filter_, dy.desc, conv_, dx.desc, 1, nullptr, &for_dx_));
    check(cudnnGetConvolutionBackwardFilterAlgorithm_v7(handle, x.desc, dy.desc, conv_, filter_, 1, nullptr, &for_dw_));
    workspace_ = Memory(handle, std::max({for_y_.memory, for_dx_.memory, for_dw_.memory}));

    // He's initialisation: a variance of 2 / inputs keeps the signal's size through a ReLU.
    const float bound = std::sqrt(6.0F / static_cast<float>(filter[1] * filter[2] * filter[3]));
    std::vector<float> weights(w_.value.count());
    std::ranges::generate(weights, [&] { return std::uniform_real_distribution<float>(-bound, bound)(random); });
    w_.value.write(weights);
  }

  std::string name() const override {
    const auto [K, C, R, S] = w_.value.sizes;
    return y.sizes[2] * y.sizes[3] == 1 ? "dense" : "convolution " + std::to_string(R) + "x" + std::to_string(S);
  }

  std::vector<const Variable*> parameters() const override { return {&w_, &bias_}; }

  void forward() const override {
    check(cudnnConvolutionForward(handle, &one, x.desc, x.data(), filter_, w_.value.data(), conv_, for_y_.algo,
                                  workspace_.data(), workspace_.bytes(), &zero, y.desc, y.data()));
    y.add(1, bias_.value, 1);
  }

  void backward() const override {
    check(cudnnConvolutionBackwardBias(handle, &one, dy.desc, dy.data(), &zero, bias_.gradient.desc,
                                       bias_.gradient.data()));
    check(cudnnConvolutionBackwardFilter(handle, &one, x.desc, x.data(), dy.desc, dy.data(), conv_, for_dw_.algo,
                                         workspace_.data(), workspace_.bytes(), &zero, filter_, w_.gradient.data()));
    if (is_first_) return;
    check(cudnnConvolutionBackwardData(handle, &one, filter_, w_.value.data(), dy.desc, dy.data(), conv_, for_dx_.algo,
                                       workspace_.data(), workspace_.bytes(), &zero, dx.desc, dx.data()));
  }

 private:
  static Sizes output_sizes(Sizes input, Sizes filter) {
    return {input[0], filter[0], input[2] - filter[2] + 1, input[3] - filter[3] + 1};
  }

  Variable w_, bias_;
  bool is_first_;
  Owned<cudnnFilterStruct> filter_{cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor};
  Owned<cudnnConvolutionStruct> conv_{cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor};
  cudnnConvolutionFwdAlgoPerf_t for_y_{};
  cudnnConvolutionBwdDataAlgoPerf_t for_dx_{};
  cudnnConvolutionBwdFilterAlgoPerf_t for_dw_{};
  Memory workspace_{handle, 0};
};

class Relu : public LayerBetween {
 public:
  Relu(cudnnHandle_t handle, const Variable& input) : LayerBetween(handle, input, input.value.sizes) {
    check(cudnnSetActivationDescriptor(relu_, CUDNN_ACTIVATION_RELU, CUDNN_PROPAGATE_NAN, 0));
  }

  std::string name() const override { return "ReLU"; }

  void forward() const override {
    check(cudnnActivationForward(handle, relu_, &one, x.desc, x.data(), &zero, y.desc, y.data()));
  }

  void backward() const override {
    check(cudnnActivationBackward(handle, relu_, &one, y.desc, y.data(), dy.desc, dy.data(), x.desc, x.data(), &zero,
                                  dx.desc, dx.data()));
  }

 private:
  Owned<cudnnActivationStruct> relu_{cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor};
};

class MaxPool : public LayerBetween {
 public:
  MaxPool(cudnnHandle_t handle, const Variable& input) : LayerBetween(handle, input, halved(input.value.sizes)) {
    check(cudnnSetPooling2dDescriptor(pool_, CUDNN_POOLING_MAX, CUDNN_PROPAGATE_NAN, 2, 2, 0, 0, 2, 2));
  }

  std::string name() const override { return "max pooling 2x2"; }

  void forward() const override {
    check(cudnnPoolingForward(handle, pool_, &one, x.desc, x.data(), &zero, y.desc, y.data()));
  }

  void backward() const override {
    check(cudnnPoolingBackward(handle, pool_, &one, y.desc, y.data(), dy.desc, dy.data(), x.desc, x.data(), &zero,
                               dx.desc, dx.data()));
  }

 private:
  static Sizes halved(Sizes input) { return {input[0], input[1], input[2] / 2, input[3] / 2}; }

  Owned<cudnnPoolingStruct> pool_{cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor};
};

class LogSoftmax : public LayerBetween {
 public:
  LogSoftmax(cudnnHandle_t handle, const Variable& input) : LayerBetween(handle, input, input.value.sizes) {}

  std::string name() const override { return "log softmax"; }

  void forward() const override {
    check(cudnnSoftmaxForward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &one, x.desc, x.data(), &zero,
                              y.desc, y.data()));
  }

  void backward() const override {
    check(cudnnSoftmaxBackward(handle, CUDNN_SOFTMAX_LOG, CUDNN_SOFTMAX_MODE_CHANNEL, &one, y.desc, y.data(), dy.desc,
                               dy.data(), &zero, dx.desc, dx.data()));
  }
};

}  // namespace

std::unique_ptr<Layer> convolution(cudnnHandle_t handle, const Variable& x, int filters, int height, int width,
                                   bool is_first, std::mt19937& random) {
  return std::make_unique<Convolution>(handle, x, Sizes{filters, x.value.sizes[1], height, width}, is_first, random);
}

std::unique_ptr<Layer> relu(cudnnHandle_t handle, const Variable& x) { return std::make_unique<Relu>(handle, x); }

std::unique_ptr<Layer> max_pool_2x2(cudnnHandle_t handle, const Variable& x) {
  return std::make_unique<MaxPool>(handle, x);
}

std::unique_ptr<Layer> log_softmax(cudnnHandle_t handle, const Variable& x) {
  return std::make_unique<LogSoftmax>(handle, x);
}

}  // namespace tierdnn::tools
