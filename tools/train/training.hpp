/// @file
/// The training loop.
#pragma once

#include <functional>

#include "tools/train/network.hpp"

namespace tierdnn::tools {

struct Schedule {
  std::string model = "cnn";  ///< Or "lstm".
  int epochs = 5;
  int batch = 32;
  float learning_rate = 0.02F;  ///< At the first step. It falls evenly to 0.
  unsigned seed = 1;
};

struct Progress {
  int epoch, step, steps_per_epoch;  ///< Counted from 1.
  Score so_far;                      ///< In this epoch.
};

struct LayerTime {
  std::string name;
  Shape output;
  double forward_seconds, backward_seconds;  ///< For one batch.
};

struct Training {
  Score last_epoch, test;
  double seconds;
  std::vector<float> first_gradients;
  std::vector<LayerTime> layers;
};

/// Trains on the handle's tier. The seed alone decides the first weights and the order of the examples.
Training train(const Handle& handle, const Dataset& data, const Schedule& schedule,
               const std::function<void(const Progress&)>& report);

}  // namespace tierdnn::tools
