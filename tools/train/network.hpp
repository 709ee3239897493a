/// @file
/// A small classifier with its loss and its optimiser: "cnn" in the manner of LeNet, or "lstm", which reads row by row.
#pragma once

#include <span>

#include "tools/train/dataset.hpp"
#include "tools/train/layers.hpp"

namespace tierdnn::tools {

/// Sums over some examples.
struct Score {
  double loss = 0;
  int correct = 0, examples = 0;

  void operator+=(const Score& more) {
    loss += more.loss;
    correct += more.correct;
    examples += more.examples;
  }
  double mean_loss() const { return loss / examples; }
  double accuracy() const { return static_cast<double>(correct) / examples; }
};

class Network {
 public:
  Network(const Handle& handle, const std::string& model, const Dataset& data, int batch, std::mt19937& random);
  Network(Network&&) = delete;  // The first layer points to the images.

  /// Classifies the chosen examples, at most a batch of them, and leaves the loss's gradient at the last layer.
  Score forward(const Examples& examples, std::span<const int> chosen);
  void backward();
  /// One step of gradient descent with momentum.
  void update(float learning_rate);

  /// Every parameter's gradient, end to end.
  std::vector<float> gradients() const;
  const std::vector<std::unique_ptr<Layer>>& layers() const { return layers_; }

 private:
  struct Parameter {
    Variable* variable;
    Tensor<float> velocity;
  };

  Variable images_;
  std::vector<std::unique_ptr<Layer>> layers_;
  std::vector<Parameter> parameters_;
};

}  // namespace tierdnn::tools
