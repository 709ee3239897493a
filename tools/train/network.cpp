#include "tools/train/network.hpp"

#include <algorithm>

#include <tierdnn/arithmetic.hpp>

#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {

Network::Network(const Handle& handle, const std::string& model, const Dataset& data, int batch, std::mt19937& random)
    : images_(handle, {batch, 1, data.train.height, data.train.width}) {
  if (model == "cnn" && std::min(data.train.height, data.train.width) < 16) {
    reject("the images are {}x{}, but the network needs at least 16x16", data.train.height, data.train.width);
  }
  const auto last = [&]() -> Variable& { return layers_.empty() ? images_ : layers_.back()->output(); };
  const auto add_dense = [&](int outputs) {
    const Shape& input = last().value.shape();
    layers_.push_back(convolution_layer(last(), outputs, input[2], input[3], false, random));
  };

  if (model == "lstm") {
    layers_.push_back(lstm_layer(last(), 32, random));
  } else {
    for (const int filters : {8, 16}) {
      layers_.push_back(convolution_layer(last(), filters, 5, 5, layers_.empty(), random));
      layers_.push_back(max_pool_2x2_layer(last()));
      layers_.push_back(relu_layer(last()));  // After pooling it gives the same, on a quarter of the cells.
    }
    add_dense(64);
    layers_.push_back(relu_layer(last()));
  }
  add_dense(data.classes);
  layers_.push_back(log_softmax_layer(last()));

  for (const auto& layer : layers_) {
    for (Variable* variable : layer->parameters()) parameters_.push_back({variable, {handle, variable->value.shape()}});
  }
}

Score Network::forward(const Examples& examples, std::span<const int> chosen) {
  const std::size_t cells = static_cast<std::size_t>(examples.height) * examples.width;
  std::vector<float> pixels(images_.value.size());
  for (std::size_t n = 0; n < chosen.size(); ++n) {
    const std::span image = std::span(examples.pixels).subspan(chosen[n] * cells, cells);
    std::ranges::transform(image, &pixels[n * cells], [](float grey) { return grey / 127.5F - 1; });
  }
  images_.value.write(pixels);
  for (const auto& layer : layers_) layer->forward();

  // The loss is the mean of -log p(label), so its gradient is -1 / N at each label and 0 elsewhere.
  Variable& output = layers_.back()->output();
  const std::size_t classes = output.value.shape()[1];
  const std::vector<float> log_p = output.value.read();
  std::vector<float> gradient(log_p.size());
  Score score;
  for (std::size_t n = 0; n < chosen.size(); ++n) {
    const std::span row = std::span(log_p).subspan(n * classes, classes);
    const int label = examples.labels[chosen[n]];
    score += {-row[label], std::ranges::max_element(row) - row.begin() == label ? 1 : 0, 1};
    gradient[n * classes + label] = -1 / static_cast<float>(chosen.size());
  }
  output.gradient.write(gradient);
  return score;
}

void Network::backward() {
  for (auto layer = layers_.rbegin(); layer != layers_.rend(); ++layer) (*layer)->backward();
}

void Network::update(float learning_rate) {
  constexpr float momentum = 0.9F;
  for (auto& [variable, velocity] : parameters_) {
    add(velocity.handle(), variable->gradient, velocity, {.alpha = 1, .beta = momentum});
    add(velocity.handle(), velocity, variable->value, {.alpha = -learning_rate, .beta = 1});
  }
}

std::vector<float> Network::gradients() const {
  std::vector<float> all;
  for (const Parameter& parameter : parameters_) {
    const std::vector<float> gradient = parameter.variable->gradient.read();
    all.insert(all.end(), gradient.begin(), gradient.end());
  }
  return all;
}

}  // namespace tierdnn::tools
