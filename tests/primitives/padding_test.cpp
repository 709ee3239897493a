/// @file
/// Tier 0 on windows that are nearly all padding. Visiting it would take hours, so these would time out.
#include <numeric>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

Values on_tier_0(const std::string& problem, const Results& given, const std::string& output) {
  const OnTier handle(0);
  Trial trial(problem, handle);
  for (const auto& [name, values] : given) trial.buffer(name).write(values);
  return trial.run().at(output);
}

}  // namespace

TEST_SUITE("primitives") {
  TEST_CASE("tier 0's pooling leaves out the padding") {
    const std::string pooling = "pooling x=1,1,1,1 r=16777216,16777216 pad=8388608,8388608 mode=";
    CHECK(on_tier_0(pooling + "max", {{"x", {3}}}, "y") == Values(4, 3));
    CHECK(on_tier_0(pooling + "mean", {{"x", {3}}}, "y") == Values(4, 3));
    CHECK(on_tier_0(pooling + "mean_padded", {{"x", {3}}}, "y") == Values(4, 3 * 0x1p-48));
    CHECK(on_tier_0(pooling + "mean backward=1", {{"dy", {1, 2, 3, 4}}}, "dx") == Values{10});
  }

  TEST_CASE("tier 0's convolution leaves out the padding") {
    // One input cell, which each output meets under a different tap.
    const std::string shape = " x=1,1,1,1 k=1 r=1000,1000 pad=999,999";
    Values rising(1000000);
    std::iota(rising.begin(), rising.end(), 0);
    const Values falling(rising.rbegin(), rising.rend());
    CHECK(on_tier_0("conv_forward" + shape, {{"x", {1}}, {"w", rising}}, "y") == falling);
    CHECK(on_tier_0("conv_forward flip=1" + shape, {{"x", {1}}, {"w", rising}}, "y") == rising);
    CHECK(on_tier_0("conv_backward_filter" + shape, {{"x", {1}}, {"dy", rising}}, "dw") == falling);
    const Values ones(rising.size(), 1);
    CHECK(on_tier_0("conv_backward_data" + shape, {{"w", ones}, {"dy", ones}}, "dx") == Values{1e6});
  }
}
