#include "exercises/runner/rungs.hpp"

#include "exercises/labs/08_pooling/interface.cuh"

namespace {

bool is_covered(const lab::Call& call) {
  return call.overwrites() && call.word("mode") != "mean_padded" && call.number("r", 1) > call.number("pad", 0) &&
         call.number("stride", 1) >= 1;
}

Pooling pooling_of(const lab::Call& call, const lab::Tensor& x, const lab::Tensor& y) {
  const auto option = [&](const char* key, float otherwise) { return static_cast<int>(call.number(key, otherwise)); };
  const Mode mode = call.word("mode") == "mean" ? Mode::mean : Mode::max;
  return {mode, x.N * x.C, x.H, x.W, y.H, y.W, option("r", 1), option("pad", 0), option("stride", 1)};
}

}  // namespace

std::vector<lab::Rung> lab::rungs() {
  return {
      {"pooling_forward", is_covered,
       [](const Call& call) { pool_forward(pooling_of(call, call["x"], call["y"]), call["x"].data, call["y"].data); }},
      {"pooling_backward", is_covered, [](const Call& call) {
         pool_backward(pooling_of(call, call["dx"], call["dy"]), call["x"].data, call["dy"].data, call["dx"].data);
       }}};
}
