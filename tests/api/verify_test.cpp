/// @file
/// TIERDNN_VERIFY. The faults that it has to find here are real ones of float arithmetic.
#include "tests/captured.hpp"
#include "tests/support.hpp"

using namespace tierdnn::tests;
using doctest::Contains;

namespace {

class Verifying {
 public:
  explicit Verifying(int tier) : handle_(tier) {}

  doctest::String report_on(const std::string& problem, const Results& given = {}) {
    Trial trial(problem, handle_);
    for (const auto& [name, values] : given) trial.buffer(name).write(values);
    return errors_printed_by([&] { results = trial.run(); }).c_str();
  }

  Results results;

 private:
  Variable variable_{"TIERDNN_VERIFY", "1"};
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
    Verifying tier1(1);
    CHECK(tier1.report_on("reduce x=101 to=1 op=add", {{"a", large_then_ones(100)}}) == "");
    CHECK(tier1.report_on("reduce x=40001 to=1 op=add", {{"a", large_then_ones(40000)}}) ==
          Contains("| tier 1 | naive | c[0] is 16777216, but 16817216 on tier 0"));
    CHECK(tier1.results.at("c") == Values{0x1p24});
    CHECK(tier1.report_on("reduce x=3 to=1 op=add", {{"a", {3e38, 3e38, -3e38}}}) == Contains("c[0] is inf, but 3"));
  }

  TEST_CASE("verifying allows for terms that cancel") {
    Verifying tier1(1);
    CHECK(tier1.report_on("reduce x=3 to=1 op=add", {{"a", {1e8, 1, -1e8}}}) == "");
    CHECK(tier1.results.at("c") == Values{0});
  }

  TEST_CASE("verifying repeats in-place and accumulating calls from their old values") {
    Verifying tier1(1);
    const std::string problem = "add x=2 a=2 alpha=2 beta=-1 in_place=1";
    CHECK(tier1.report_on(problem) == "");
    CHECK(tier1.report_on("binary x=1 op=mul alpha=1e30 alpha2=1e-30 beta=1 in_place=1", {{"a", {1e30}}, {"b", {1}}}) ==
          Contains("c[0] is inf, but 2"));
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

  TEST_CASE("TIERDNN_VERIFY must be 0 or 1") {
    const Variable variable("TIERDNN_VERIFY", "yes");
    cudnnHandle_t handle = nullptr;
    check_refused(cudnnCreate(&handle), "TIERDNN_VERIFY is 'yes', but must be 0 or 1");
  }
}
