/// @file
/// A rung of the program's own.
#include <algorithm>

#include <tierdnn/rungs.h>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

// [register]
const char* unless_relu(const tierdnnCall_t* call, void*) {
  for (int i = 0; i < call->optionCount; ++i) {
    const std::string key = call->options[i].key, value = call->options[i].value;
    if (key == "x" || (key == "mode" && value == "relu") || value == "float" || value == "nchw") continue;
    return "it is a ReLU of packed floats, and no more";
  }
  return nullptr;
}

const char* relu(const tierdnnCall_t* call, void* calls) {
  const tierdnnOperand_t &x = call->operands[0], &y = call->operands[1];
  const auto* from = static_cast<const float*>(x.data);
  std::transform(from, from + x.dims[0] * x.strides[0], static_cast<float*>(y.data),
                 [](float value) { return std::max(value, 0.0F); });
  ++*static_cast<int*>(calls);
  return nullptr;
}

cudnnStatus_t register_relu(cudnnHandle_t handle, int* calls) {
  const tierdnnRung_t rung{"activation_forward", "my_relu", 0, "one loop"};
  return tierdnnRegisterRung(handle, &rung, unless_relu, relu, calls);
}
// [register]

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("a registered rung takes the calls that it accepts, on its own tier") {
    const OnTier handle(0);
    const Trial trial("activation x=2,3,4,5 mode=relu", handle);
    const Results expected = trial.run();
    int calls = 0;
    check(register_relu(handle, &calls));
    CHECK(Trial("activation x=2,3,4,5 mode=relu", handle).run() == expected);
    CHECK((handle.last_rung() == "my_relu" && calls == 1));
    CHECK(std::string(handle.rungs().front().idea) == "one loop");

    Trial("activation x=2,3,4,5 mode=relu beta=1", handle).run();
    const char* reason = nullptr;
    check(tierdnnGetDeclineReason(handle, "my_relu", &reason));
    CHECK(std::string(reason).starts_with("it is a ReLU"));
    check(tierdnnSetRung(handle, "reference"));
    trial.run();
    check(tierdnnSetRung(handle, nullptr));
    check(tierdnnSetTier(handle, 1));
    trial.run();
    CHECK(calls == 1);
  }

  TEST_CASE("a registered rung can fail the call, and a bad one is refused") {
    const OnTier handle(0);
    const auto add = [&](tierdnnRung_t rung) {
      return tierdnnRegisterRung(
          handle, &rung, nullptr, [](const tierdnnCall_t*, void*) { return "no luck"; }, nullptr);
    };
    check_refused(add({"relu", "mine", 0}), "rung->operation is 'relu'");
    check_refused(add({"add", "reference", 0}), "already has a rung named reference");
    check_refused(add({"add", "a | b", 0}), "letters, digits and underscores");
    check_refused(add({"add", "mine", 3}), "rung->tier is 3");
    check_refused(add({"add", nullptr, 0}), "rung->name");
    check(add({"add", "mine", 0}));
    CHECK_THROWS_WITH(Trial("add x=1,1,2,2 a=1,1,1,1", handle).run(), doctest::Contains("mine failed: no luck"));
  }
}
