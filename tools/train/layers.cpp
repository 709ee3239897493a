#include "tools/train/layers.hpp"

#include <algorithm>
#include <cmath>

#include <tierdnn/tierdnn.hpp>

namespace tierdnn::tools {
namespace {

std::vector<float> uniform_values(std::size_t count, float bound, std::mt19937& random) {
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-bound, bound)(random); });
  return values;
}

class ConvolutionLayer : public Layer {
 public:
  ConvolutionLayer(Variable& input, const Shape& filters, bool is_first, std::mt19937& random)
      : Layer(input, convolution_shape(input.value.shape(), filters)),
        w_(handle, filters),
        bias_(handle, per_channel(y.value.shape())),
        is_first_(is_first) {
    // He's initialisation: a variance of 2 / inputs keeps the signal's size through a ReLU.
    const float bound = std::sqrt(6.0F / static_cast<float>(filters[1] * filters[2] * filters[3]));
    w_.value.write(uniform_values(w_.value.size(), bound, random));
  }

  std::string name() const override {
    const Shape &filters = w_.value.shape(), &output = y.value.shape();
    return output[2] * output[3] == 1 ? "dense" : "convolution " + to_string(Shape{filters[2], filters[3]});
  }

  std::vector<Variable*> parameters() override { return {&w_, &bias_}; }

  void forward() override {
    convolution(handle, x.value, w_.value, y.value);
    add(handle, bias_.value, y.value);
  }

  void backward() override {
    convolution_backward_bias(handle, y.gradient, bias_.gradient);
    convolution_backward(handle, x.value, w_.value, y.gradient, is_first_ ? Output() : x.gradient, w_.gradient);
  }

 private:
  Variable w_, bias_;
  bool is_first_;
};

class LstmLayer : public Layer {
 public:
  LstmLayer(Variable& input, int hidden, std::mt19937& random)
      : Layer(input, {input.value.shape()[0], hidden, 1, 1}),
        batch_(input.value.shape()[0]),
        steps_(input.value.shape()[2]),
        net_{.inputs = input.value.shape()[3], .hidden = hidden, .bias = RecurrentBias::input, .batch_first = true},
        states_(handle, {batch_, steps_, hidden}),
        w_(handle, {weight_count(handle, net_)}) {
    // The forget gate starts well open, or the first rows would be forgotten before anything is learnt from them.
    constexpr int forget_gate = 1;
    std::vector<float> weights = uniform_values(w_.value.size(), 1 / std::sqrt(static_cast<float>(hidden)), random);
    const View all(weights.data(), w_.value.shape());
    std::fill_n(gate_weights(handle, all, net_, 0, forget_gate).bias.data(), hidden, 2.0F);
    w_.value.write(weights);
  }

  std::string name() const override { return "LSTM"; }
  std::vector<Variable*> parameters() override { return {&w_}; }

  void forward() override {
    recurrent(handle, as_rows(x.value), w_.value, states_.value, net_, {.hy = as_state(y.value), .reserve = &reserve_});
  }

  /// Only the last state is used, so the other states' gradients stay 0, and the loss's comes in as dhy.
  void backward() override {
    recurrent_backward(handle, w_.value, states_.gradient, as_rows(x.gradient), w_.gradient, net_, reserve_,
                       {.dhy = as_state(y.gradient)});
  }

 private:
  View<float> as_rows(Tensor<float>& images) const { return images.view().reshape({batch_, steps_, net_.inputs}); }
  View<float> as_state(Tensor<float>& output) const { return output.view().reshape({1, batch_, net_.hidden}); }

  int batch_, steps_;
  Recurrent net_;
  Variable states_, w_;
  Reserve reserve_;
};

struct ReluLayer : Layer {
  explicit ReluLayer(Variable& input) : Layer(input, input.value.shape()) {}
  std::string name() const override { return "ReLU"; }
  void forward() override { activation(handle, x.value, y.value, {Function::relu}); }
  void backward() override { activation_backward(handle, x.value, y.value, y.gradient, x.gradient, {Function::relu}); }
};

struct MaxPoolLayer : Layer {
  explicit MaxPoolLayer(Variable& input) : Layer(input, pooling_shape(input.value.shape(), {.window = 2})) {}
  std::string name() const override { return "max pooling 2x2"; }
  void forward() override { pooling(handle, x.value, y.value, {.window = 2}); }
  void backward() override { pooling_backward(handle, x.value, y.gradient, x.gradient, {.window = 2}); }
};

struct LogSoftmaxLayer : Layer {
  explicit LogSoftmaxLayer(Variable& input) : Layer(input, input.value.shape()) {}
  std::string name() const override { return "log softmax"; }
  void forward() override { softmax(handle, x.value, y.value, {SoftmaxKind::log}); }
  void backward() override { softmax_backward(handle, y.value, y.gradient, x.gradient, {SoftmaxKind::log}); }
};

}  // namespace

std::unique_ptr<Layer> convolution_layer(Variable& x, int filters, int height, int width, bool is_first,
                                         std::mt19937& random) {
  return std::make_unique<ConvolutionLayer>(x, Shape{filters, x.value.shape()[1], height, width}, is_first, random);
}

std::unique_ptr<Layer> lstm_layer(Variable& x, int hidden, std::mt19937& random) {
  return std::make_unique<LstmLayer>(x, hidden, random);
}

std::unique_ptr<Layer> relu_layer(Variable& x) { return std::make_unique<ReluLayer>(x); }
std::unique_ptr<Layer> max_pool_2x2_layer(Variable& x) { return std::make_unique<MaxPoolLayer>(x); }
std::unique_ptr<Layer> log_softmax_layer(Variable& x) { return std::make_unique<LogSoftmaxLayer>(x); }

}  // namespace tierdnn::tools
