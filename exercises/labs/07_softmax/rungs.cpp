#include "exercises/runner/rungs.hpp"

#include "exercises/labs/07_softmax/interface.cuh"

namespace {

bool has_packed_rows(const lab::Call& call) { return call.overwrites() && call["y"].H * call["y"].W == 1; }

}  // namespace

std::vector<lab::Rung> lab::rungs() {
  return {{"softmax_forward", has_packed_rows,
           [](const Call& call) {
             const Tensor y = call["y"];
             softmax_forward(y.N, y.C, call.word("algo") == "log", call["x"].data, y.data);
           }},
          {"softmax_backward", has_packed_rows, [](const Call& call) {
             const Tensor y = call["y"];
             softmax_backward(y.N, y.C, call.word("algo") == "log", y.data, call["dy"].data, call["dx"].data);
           }}};
}
