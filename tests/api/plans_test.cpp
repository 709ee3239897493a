/// @file
/// One plan serves many calls, and a dry run makes a plan and no more.
#include <cmath>

#include <tierdnn/rungs.h>

#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

TEST_SUITE("api") {
  TEST_CASE("calls that share a plan keep their own scalars, options and sequence lengths") {
    const OnTier seasoned(0);
    for (const char* pattern :
         {"add x=2,3 a=1,3 alpha={2|3|0|1} beta={0|0.5|-0.5}", "fill x=4 value={2|3|nan|-0}",
          "activation x=2,3 mode=elu coef={1|2} in_place={0|1}",
          "batch_norm x=2,3,2,2 step=train factor={0.1|0.2} epsilon={1|2}",
          "matmul m=2 n=3 k=2 then={add|mul} step0.scale={2|3} step0.in_place={0|1}",
          "rnn cell=gru inputs=2 hidden=2 steps=3 order=0 lengths={3,1,2|3,2,1|1,1,3} fill={5|6}"}) {
      for (const std::string& problem : expand(pattern)) {
        INFO(problem);
        const OnTier fresh(0);
        const Results expected = Trial(problem, fresh).run();
        for (const auto& [name, values] : Trial(problem, seasoned).run())
          CHECK(difference(values, expected.at(name)).error == 0);
      }
    }
  }

  TEST_CASE("a registered rung is asked about every call, even one that has a plan") {
    const OnTier handle(0);
    const Trial trial("add x=2 a=2", handle);
    trial.run();
    int asked = 0;
    const auto every_other = [](const tierdnnCall_t*, void* count) {
      return ++*static_cast<int*>(count) % 2 == 0 ? "not this time" : nullptr;
    };
    const auto idle = [](const tierdnnCall_t*, void*) -> const char* { return nullptr; };
    const tierdnnRung_t rung{"add", "fickle", 0};
    check(tierdnnRegisterRung(handle, &rung, every_other, idle, &asked));
    for (const char* expected : {"fickle", "reference", "fickle"}) {
      trial.run();
      CHECK(handle.last_rung() == expected);
    }
  }

  TEST_CASE("a dry run chooses as an H100 would, and writes nothing") {
    const OnTier handle(2);
    double seconds = 0;
    std::size_t bytes = 0;
    check_refused(tierdnnGetLastEstimate(handle, &seconds, &bytes), "no operation yet");

    check(tierdnnSetDryRun(handle, 1));
    Trial trial("conv_forward x=2,8,8,8 k=8 r=3,3 type=half layout=nhwc", handle);
    CHECK(std::isnan(trial.run().at("y").front()));
    check(tierdnnGetLastEstimate(handle, &seconds, &bytes));
    CHECK((seconds > 1e-6 && seconds < 1e-4));
    check_refused(tierdnnGetLastEstimate(handle, nullptr, &bytes), "seconds is null");
    CHECK_THROWS_WITH(Trial("conv_forward x=1,1,4 k=1 r=3 find=1", handle), doctest::Contains("a dry run cannot time"));

    check(tierdnnSetDryRun(handle, 0));
    trial.plan_again();
    CHECK(std::isfinite(trial.run().at("y").front()));
  }
}
