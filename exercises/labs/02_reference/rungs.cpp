#include "exercises/labs/02_reference/interface.cuh"
#include "exercises/shapes/convolution_of.hpp"

std::vector<lab::Rung> lab::rungs() {
  return {{"conv_forward", is_plain_convolution, [](const Call& call) {
             const auto packed = [](const Tensor& t) { return Strides{t.C * t.H * t.W, t.H * t.W, t.W, 1}; };
             const Tensor x = call["x"], w = call["w"], y = call["y"];
             const auto [N, C, H, W, K, R, S, P, Q, pad, stride, dilation] = convolution_of(call, x, w, y);
             convolve({N, C, H, W, K, R, S, pad, stride, dilation}, x.data, packed(x), w.data, y.data, packed(y));
           }}};
}
