#include <tierdnn/scalar.hpp>

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("activation: each function at -1, 0 and 2") {
    const Results given{{"x", {-1, 0, 2}}};
    check_example("activation x=3 mode=relu", given, {{"y", {0, 0, 2}}});
    check_example("activation x=3 mode=clipped coef=1.5", given, {{"y", {0, 0, 1.5}}});
    check_example("activation x=3 mode=identity alpha=2", given, {{"y", {-2, 0, 4}}});
    check_example("activation x=3 mode=sigmoid", given, {{"y", {0.2689414, 0.5, 0.8807971}}}, 1e-6);
    check_example("activation x=3 mode=tanh", given, {{"y", {-0.7615942, 0, 0.9640276}}}, 1e-6);
    check_example("activation x=3 mode=elu coef=2", given, {{"y", {-1.2642411, 0, 2}}}, 1e-6);
    check_example("activation x=3 mode=swish coef=2", given, {{"y", {-0.1192029, 0, 1.9640276}}}, 1e-6);
  }

  TEST_CASE("activation: float tells GELU's two forms apart") {
    // [gelu]
    const Results given{{"x", {-1, 0, 2}}};
    check_example("activation x=3 mode=gelu", given, {{"y", {-0.15865525, 0, 1.9544997}}}, 1e-6);
    check_example("activation x=3 mode=gelu_tanh", given, {{"y", {-0.15880801, 0, 1.9545977}}}, 1e-6);
    // [gelu]

    const Results slopes{{"x", {-2, 0, 2}}, {"dy", {1, 1, 1}}, {"y", {NaN, NaN, NaN}}};  // y plays no part.
    check_example("activation x=3 mode=gelu backward=1", slopes, {{"dx", {-0.085231801, 0.5, 1.0852318}}}, 2e-6);
    check_example("activation x=3 mode=gelu_tanh backward=1", slopes, {{"dx", {-0.086099257, 0.5, 1.0860993}}}, 2e-6);
  }

  TEST_CASE("activation: GELU keeps its digits in the left tail, and takes huge values") {
    Values x, y, y_tanh;
    for (double value = -9; value <= 9; value += 1. / 16) {
      x.push_back(value);
      y.push_back(tierdnn::scalar::gelu(value));
      y_tanh.push_back(tierdnn::scalar::gelu_tanh(value));
    }
    check_example("activation x=289 mode=gelu", {{"x", x}}, {{"y", y}}, 2e-5);
    check_example("activation x=289 mode=gelu_tanh", {{"x", x}}, {{"y", y_tanh}}, 2e-5);

    const Values huge{-0x1p100, 0x1p100, NaN};
    check_example("activation x=3 mode={gelu|gelu_tanh} type={float|bf16}", {{"x", huge}}, {{"y", {0, 0x1p100, NaN}}});
    check_example("activation x=3 mode={gelu|gelu_tanh} type={float|bf16} backward=1", {{"x", huge}, {"dy", {3, 3, 3}}},
                  {{"dx", {0, 3, NaN}}});
  }

  TEST_CASE("activation: which side a kink belongs to") {
    // [kinks]
    const Results given{{"x", {0, 1, 2}}, {"dy", {5, 6, 7}}};
    check_example("activation x=3 mode=relu backward=1", given, {{"dx", {0, 6, 7}}});
    check_example("activation x=3 mode=clipped coef=1 backward=1", given, {{"dx", {0, 6, 0}}});
    check_example("activation x=3 mode=elu coef=3 backward=1", given, {{"dx", {5, 6, 7}}});
    // [kinks]
  }

  TEST_CASE("activation: the NaN option") {
    const Results given{{"x", {NaN, 1}}};
    check_example("activation x=2 mode={relu|clipped} coef=6 type={float|half}", given, {{"y", {0, 1}}});
    check_example("activation x=2 mode={relu|clipped} coef=6 type={float|half} propagate=1", given, {{"y", {NaN, 1}}});
  }

  TEST_CASE("activation: a stride of 0 repeats an input") {
    check_example("activation x=2,2 mode=relu x.strides=0,1", {{"x", {3, 4, 3, 4}}}, {{"y", {3, 4, 3, 4}}});
  }

  TEST_CASE("activation: gradients match finite differences") {
    for (const std::string& line :
         expand("activation x=2,3,4 mode={sigmoid|relu|tanh|clipped|elu|identity|swish|gelu|gelu_tanh} coef=0.75")) {
      check_gradients(line, line + " backward=1", {"x"});
    }
  }
}
