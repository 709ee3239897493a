#include "exercises/runner/rungs.hpp"

#include "exercises/labs/03_activation/interface.cuh"

namespace {

bool is_covered(const lab::Call& call) { return call.word("mode") == "relu" || call.word("mode") == "tanh"; }
Activation activation_of(const lab::Call& call) {
  return call.word("mode") == "relu" ? Activation::relu : Activation::tanh;
}

}  // namespace

std::vector<lab::Rung> lab::rungs() {
  return {{"activation_forward", is_covered,
           [](const Call& call) {
             activation_forward(activation_of(call), call["x"].size(), call.number("alpha", 1), call["x"].data,
                                call.number("beta", 0), call["y"].data);
           }},
          {"activation_backward", [](const Call& call) { return is_covered(call) && call.overwrites(); },
           [](const Call& call) {
             activation_backward(activation_of(call), call["y"].size(), call["y"].data, call["dy"].data,
                                 call["dx"].data);
           }}};
}
