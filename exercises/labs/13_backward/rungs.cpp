#include "exercises/labs/13_backward/interface.cuh"
#include "exercises/shapes/convolution_of.hpp"

std::vector<lab::Rung> lab::rungs() {
  // A dense layer has many weights with short sums, which is not what this lab is about.
  const auto has_long_sums = [](const Call& call) {
    return is_plain_convolution(call) && call["dy"].H * call["dy"].W > 1;
  };
  return {{"conv_backward_data", is_plain_convolution,
           [](const Call& call) {
             const Tensor dx = call["dx"], w = call["w"], dy = call["dy"];
             conv_backward_data(convolution_of(call, dx, w, dy), w.data, dy.data, dx.data);
           }},
          {"conv_backward_filter", has_long_sums, [](const Call& call) {
             const Tensor x = call["x"], dw = call["dw"], dy = call["dy"];
             conv_backward_filter(convolution_of(call, x, dw, dy), x.data, dy.data, dw.data);
           }}};
}
