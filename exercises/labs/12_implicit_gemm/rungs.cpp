#include "exercises/labs/12_implicit_gemm/interface.cuh"
#include "exercises/shapes/convolution_of.hpp"

std::vector<lab::Rung> lab::rungs() {
  return {{"conv_forward", is_plain_convolution, [](const Call& call) {
             const Tensor x = call["x"], w = call["w"], y = call["y"];
             conv_implicit_gemm(convolution_of(call, x, w, y), x.data, w.data, y.data);
           }}};
}
