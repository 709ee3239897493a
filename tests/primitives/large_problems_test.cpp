/// @file
/// Problems too large for the tables, on the rung that tier 2 chooses: long axes, and more than scratch memory holds.
#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

void check_on_tier_2(const std::string& pattern) {
  const OnTier reference(0), fast(2);
  for (const std::string& problem : expand(pattern)) {
    INFO(problem);
    const Trial trial(problem, fast);
    const Results results = trial.run();
    CHECK(fast.last_rung() != "naive");
    for (const auto& [name, expected] : Trial(problem, reference).run()) {
      INFO(name);
      CHECK(difference(results.at(name), expected).error <= trial.tolerance());
    }
  }
}

}  // namespace

TEST_SUITE("cross_tier") {
  TEST_CASE("any axis may be longer than a grid is high") {
    check_on_tier_2(
        "{activation mode=relu|softmax over=channel|batch_norm step=infer|conv_backward_bias|lrn a=0.5|dropout "
        "rate=0.5|"
        "pooling mode=max r=1,1 backward=1|resize to=2,1 backward=1} "
        "x={65540,1,1,1|1,65540,1,1|1,1,65540,1|1,1,1,65540}");
    check_on_tier_2("transform to=nhwc x={1,65540,4,4|1,16,65540,1}");
  }

  TEST_CASE("intermediate results that overflow the scratch memory go part by part") {
    check_on_tier_2("pooling x=3,1,600,600 mode=max r=1,16 backward=1");
    check_on_tier_2("sampler x=1,3,850,850 to=9,9 backward=1");
  }

  TEST_CASE("a single plane that overflows the scratch memory stays on tier 2") {
    check_on_tier_2("pooling x=1,1,1030,1030 mode=max r=2,2 backward=1 data=whole beta=1");
    check_on_tier_2("divisive_norm x=1,1,1030,1030 n=2 a=0.5 backward=1 beta=1");
    check_on_tier_2("sampler x={1,1,1537,1537|1,1,2,2621441} to=40,40 backward=1 type=half");
  }
}
