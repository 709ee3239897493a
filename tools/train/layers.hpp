/// @file
/// The network's layers, each a few calls of cuDNN's interface.
#pragma once

#include <memory>
#include <random>
#include <string>

#include "tools/train/tensor.hpp"

namespace tierdnn::tools {

class Layer {
 public:
  virtual ~Layer() = default;

  virtual std::string name() const = 0;
  virtual const Variable& output() const = 0;
  virtual std::vector<const Variable*> parameters() const { return {}; }

  virtual void forward() const = 0;
  /// From the output's gradient to those of the input and the parameters.
  virtual void backward() const = 0;
};

/// Filters of `height` by `width` with a bias. Filters as large as the input make it a fully connected layer.
/// Nothing wants the gradient for the images themselves, so the first layer leaves it out.
std::unique_ptr<Layer> convolution(cudnnHandle_t handle, const Variable& x, int filters, int height, int width,
                                   bool is_first, std::mt19937& random);
/// Reads each one-channel image as a sequence of rows, and gives the last state.
std::unique_ptr<Layer> lstm(cudnnHandle_t handle, const Variable& x, int hidden, std::mt19937& random);
std::unique_ptr<Layer> relu(cudnnHandle_t handle, const Variable& x);
std::unique_ptr<Layer> max_pool_2x2(cudnnHandle_t handle, const Variable& x);
std::unique_ptr<Layer> log_softmax(cudnnHandle_t handle, const Variable& x);

}  // namespace tierdnn::tools
