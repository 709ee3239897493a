#include "exercises/runner/rungs.hpp"

#include "exercises/labs/04_bias/interface.cuh"

std::vector<lab::Rung> lab::rungs() {
  return {{"add",
           [](const Call& call) {
             const Tensor bias = call["a"];
             const bool adds = call.number("alpha", 1) == 1 && call.number("beta", 0) == 1;
             return adds && bias.size() == bias.C && bias.C == call["c"].C;
           },
           [](const Call& call) {
             const auto [N, C, H, W, y] = call["c"];
             add_bias(Layout::nchw, {N, C, H, W}, call["a"].data, y);
           }}};
}
