/// @file
/// TIERDNN_VERIFY, on real faults of float arithmetic and on a planted one.
#include <tierdnn/rungs.h>

#include "tests/captured.hpp"
#include "tests/support.hpp"

using namespace tierdnn::tests;
using doctest::Contains;

namespace {

class Verifying {
 public:
  explicit Verifying(int tier, const char* mode = "1") : variable_("TIERDNN_VERIFY", mode), handle_(tier) {}

  doctest::String report_on(const std::string& problem, const Results& given = {}) {
    Trial trial(problem, handle_);
    for (const auto& [name, values] : given) trial.buffer(name).write(values);
    return errors_printed_by([&] { results = trial.run(); }).c_str();
  }

  /// A convolution that adds the terms up in turn, in float.
  doctest::String report_on_sum(const Values& terms) {
    handle_.set_rung("direct");
    return report_on("conv_forward k=1 r=1 x=1," + std::to_string(terms.size()) + ",1",
                     {{"x", terms}, {"w", Values(terms.size(), 1)}});
  }

  const Handle& handle() const { return handle_; }
  Results results;

 private:
  Variable variable_;
  const Handle handle_;
};

/// A float sum that starts at 2^24 never notices the ones.
Values large_then_ones(std::size_t ones) {
  Values terms(1 + ones, 1);
  terms[0] = 0x1p24;
  return terms;
}

}  // namespace

TEST_SUITE("api") {
  TEST_CASE("verifying reports a difference beyond rounding, and leaves the result alone") {
    Verifying tier2(2);
    CHECK(tier2.report_on_sum(large_then_ones(100)) == "");
    CHECK(tier2.report_on_sum(large_then_ones(8000)) ==
          Contains("| tier 2 | direct | y[0,0,0] is 16777216, but 16785216 on tier 0"));
    CHECK(tier2.results.at("y") == Values{0x1p24});
    CHECK(tier2.report_on_sum({3e38, 3e38, -3e38}) == Contains("y[0,0,0] is inf, but 3"));
  }

  TEST_CASE("verifying allows for terms that cancel") {
    Verifying tier2(2);
    CHECK(tier2.report_on_sum({1e8, 1, -1e8}) == "");
    CHECK(tier2.results.at("y") == Values{0});
  }

  TEST_CASE("verifying repeats in-place and accumulating calls from their old values") {
    const Variable on_the_host("TIERDNN_DEVICE", "emulator");
    Verifying tier1(1);
    for (const char* problem : {"add x=2 a=2 alpha=2 beta=1", "add x=2 a=2 alpha=2 beta=1 in_place=1"}) {
      CHECK(tier1.report_on(problem) == "");
    }
    const tierdnnRung_t rung{"add", "forgetful", 1, "doubles a, and forgets beta"};
    const auto run = [](const tierdnnCall_t* call, void*) -> const char* {
      auto *c = static_cast<float*>(call->operands[0].data), *a = static_cast<float*>(call->operands[1].data);
      std::transform(a, a + 2, c, [](float value) { return 2 * value; });
      return nullptr;
    };
    check(tierdnnRegisterRung(tier1.handle(), &rung, nullptr, run, nullptr));
    CHECK(tier1.report_on("add x=2 a=2 alpha=2") == "");
    CHECK(tier1.report_on("add x=2 a=2 alpha=2 beta=1", {{"a", {1, 1}}, {"c", {0, 0.001}}}) ==
          Contains("c[1] is 2, but 2.00099993"));
    CHECK(tier1.report_on("add x=2 a=2 alpha=2 beta=1 in_place=1", {{"a", {0, 5}}}) == Contains("c[1] is 10, but 15"));
  }

  TEST_CASE("verifying reports the first NaN that comes from finite inputs") {
    for (const int tier : {0, 1, 2}) {
      Verifying verifying(tier);
      CHECK(verifying.report_on("binary x=2 op=sqrt", {{"a", {4, NaN}}}) == "");
      CHECK(verifying.report_on("add x=2 a=2 beta=1", {{"c", {1, NaN}}}) == "");
      CHECK(verifying.report_on("binary x=2 op=sqrt", {{"a", {4, -4}}}) == Contains("c[1] is the first NaN"));
      CHECK(verifying.report_on("binary x=2 op=sqrt", {{"a", {4, -4}}}) == "");
    }
  }

  TEST_CASE("verifying reports the first infinity that comes from finite inputs, and then still the first NaN") {
    for (const int tier : {0, 1, 2}) {
      Verifying verifying(tier);
      CHECK(verifying.report_on("reduce x=2 to=1 op=max", {{"a", {-inf, -inf}}}) == "");
      CHECK(verifying.report_on("softmax x=1,2,1,1 algo=log", {{"x", {0, -inf}}}) == "");
      CHECK(verifying.report_on("pooling x=1,1,1,1 mode=max r=1,1 pad=1,1") == "");
      CHECK(verifying.report_on("add x=2 a=2 beta=1", {{"c", {1, inf}}}) == "");
      const TensorDescriptor two({2});
      const float mask = -std::numeric_limits<float>::infinity();
      float filled[2]{};
      CHECK(errors_printed_by([&] { check(cudnnSetTensor(verifying.handle(), two, filled, &mask)); }) == "");

      const Results overflowing{{"a", {1, 6e4}}, {"c", {inf, 6e4}}};
      CHECK(verifying.report_on("add x=2 a=2 beta=1 type=half", overflowing) ==
            Contains("c[1] is the first infinity from finite inputs"));
      CHECK(verifying.report_on("add x=2 a=2 beta=1 type=half", overflowing) == "");
      CHECK(verifying.report_on("binary x=2 op=sqrt", {{"a", {4, -4}}}) == Contains("c[1] is the first NaN"));
    }
  }

  TEST_CASE("verifying once checks a problem's first call on each rung, whatever its fractions") {
    const Variable on_the_host("TIERDNN_DEVICE", "emulator");
    Verifying once(1, "once");
    CHECK(once.report_on("add x=2 a=2 alpha=0.5") == "");
    const tierdnnRung_t rung{"add", "idle", 1, "does nothing"};
    const auto run = [](const tierdnnCall_t*, void*) -> const char* { return nullptr; };
    check(tierdnnRegisterRung(once.handle(), &rung, nullptr, run, nullptr));
    CHECK(once.report_on("add x=2 a=2 alpha=0.5") == Contains("on tier 0"));
    CHECK(once.report_on("add x=2 a=2 alpha=0.5") == "");
    CHECK(once.report_on("add x=2 a=2 alpha=0.25") == "");
    CHECK(once.report_on("add x=2 a=2 alpha=0.25 beta=1") == Contains("on tier 0"));
    CHECK(once.report_on("add x=3 a=3 alpha=0.25") == Contains("on tier 0"));
  }

  TEST_CASE("TIERDNN_VERIFY must be 0, 1 or once") {
    const Variable variable("TIERDNN_VERIFY", "yes");
    cudnnHandle_t handle = nullptr;
    check_refused(cudnnCreate(&handle), "TIERDNN_VERIFY is 'yes', but must be 0, 1 or once");
  }
}
