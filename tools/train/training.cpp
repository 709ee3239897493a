#include "tools/train/training.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {
namespace {

std::vector<int> every_index(const Examples& examples) {
  std::vector<int> indices(examples.count());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// The last batch may be short.
std::span<const int> batch_of(const std::vector<int>& order, std::size_t step, std::size_t batch) {
  return std::span(order).subspan(step * batch, std::min(batch, order.size() - step * batch));
}

int batches_in(const Examples& examples, int batch) { return (examples.count() + batch - 1) / batch; }

Score evaluate(Network& network, const Examples& examples, int batch) {
  const std::vector<int> order = every_index(examples);
  Score score;
  for (int step = 0; step < batches_in(examples, batch); ++step)
    score += network.forward(examples, batch_of(order, step, batch));
  return score;
}

/// Afterwards, because waiting for each layer would slow the training itself.
std::vector<LayerTime> time_layers(const Handle& handle, const Network& network) {
  std::vector<LayerTime> times;
  for (const auto& layer : network.layers()) {
    times.push_back({layer->name(), layer->output().value.shape(), handle.time([&] { layer->forward(); }),
                     handle.time([&] { layer->backward(); })});
  }
  return times;
}

}  // namespace

Training train(const Handle& handle, const Dataset& data, const Schedule& schedule,
               const std::function<void(const Progress&)>& report) {
  const int batch = std::min(schedule.batch, data.train.count());
  const int steps = batches_in(data.train, batch);
  std::mt19937 random(schedule.seed);
  Network network(handle, schedule.model, data, batch, random);
  std::vector<int> order = every_index(data.train);

  Training result{};
  const auto start = std::chrono::steady_clock::now();
  for (int epoch = 0; epoch < schedule.epochs; ++epoch) {
    std::ranges::shuffle(order, random);
    result.last_epoch = {};
    for (int step = 0; step < steps; ++step) {
      result.last_epoch += network.forward(data.train, batch_of(order, step, batch));
      if (!std::isfinite(result.last_epoch.loss)) {
        reject("the loss is no longer finite at step {} of epoch {}; try a smaller --learning-rate", step + 1,
               epoch + 1);
      }
      network.backward();
      if (result.first_gradients.empty()) result.first_gradients = network.gradients();
      const double done = (epoch + static_cast<double>(step) / steps) / schedule.epochs;
      network.update(static_cast<float>(schedule.learning_rate * (1 - done)));
      report({epoch + 1, step + 1, steps, result.last_epoch});
    }
  }
  handle.synchronize();
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

  result.test = evaluate(network, data.test, batch);
  result.layers = time_layers(handle, network);
  return result;
}

}  // namespace tierdnn::tools
