#include "exercises/labs/09_halo/interface.cuh"
#include "exercises/shapes/convolution_of.hpp"

std::vector<lab::Rung> lab::rungs() {
  // A dense layer has one output in each plane, which would leave a tile's threads idle.
  return {{"conv_forward", [](const Call& call) { return is_plain_convolution(call) && call["y"].H * call["y"].W > 1; },
           [](const Call& call) {
             const Convolution conv = convolution_of(call, call["x"], call["w"], call["y"]);
             const bool fits = conv.stride == 1 && conv.dilation == 1 && conv.R <= max_filter && conv.S <= max_filter;
             (fits ? conv_tiled : conv_direct)(conv, call["x"].data, call["w"].data, call["y"].data);
           }}};
}
