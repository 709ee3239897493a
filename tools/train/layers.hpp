/// @file
/// The network's layers, each a few calls of the C++ interface.
#pragma once

#include <memory>
#include <random>
#include <string>
#include <vector>

#include <tierdnn/tensor.hpp>

namespace tierdnn::tools {

/// A tensor of the network with the loss's gradient for it. Both start as zeros.
struct Variable {
  Variable(const Handle& handle, const Shape& shape) : value(handle, shape), gradient(handle, shape) {}
  Tensor<float> value, gradient;
};

class Layer {
 public:
  Layer(Variable& x, const Shape& y_shape) : handle(x.value.handle()), x(x), y(handle, y_shape) {}
  virtual ~Layer() = default;

  virtual std::string name() const = 0;
  virtual std::vector<Variable*> parameters() { return {}; }
  Variable& output() { return y; }

  virtual void forward() = 0;
  /// From the output's gradient to those of the input and the parameters.
  virtual void backward() = 0;

 protected:
  const Handle& handle;
  Variable& x;
  Variable y;
};

/// Filters of `height` by `width` with a bias. Filters as large as the input make it a fully connected layer.
/// Nothing wants the gradient for the images themselves, so the first layer leaves it out.
std::unique_ptr<Layer> convolution_layer(Variable& x, int filters, int height, int width, bool is_first,
                                         std::mt19937& random);
/// Reads each one-channel image as a sequence of rows, and gives the last state.
std::unique_ptr<Layer> lstm_layer(Variable& x, int hidden, std::mt19937& random);
std::unique_ptr<Layer> relu_layer(Variable& x);
std::unique_ptr<Layer> max_pool_2x2_layer(Variable& x);
std::unique_ptr<Layer> log_softmax_layer(Variable& x);

}  // namespace tierdnn::tools
