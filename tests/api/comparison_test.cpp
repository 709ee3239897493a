/// @file
/// The judge of every other test must itself be able to fail.
#include "tools/problems/comparison.hpp"

#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

TEST_SUITE("api") {
  TEST_CASE("a comparison finds the worst element, and fails on a NaN or an infinity that is not matched") {
    CHECK(difference({3, 3.5, 3, 3}, {3, 3, 3, 3}).error == doctest::Approx(0.5 / 6));
    CHECK(difference({3, 3.5, 5, 3}, {3, 3, 3, 3}).index == 2);
    CHECK(difference({NaN, inf, 1}, {NaN, inf, 1}).error == 0);
    CHECK(difference({NaN, 2}, {1, 1}).error == inf);
    CHECK(difference({1, 1}, {NaN, 1}).error == inf);
    CHECK(difference({inf}, {-inf}).error == inf);
    CHECK(difference({1e-30}, {0}).error == inf);
  }

  TEST_CASE("a subnormal half may round to its neighbour, and no further") {
    constexpr double step = 0x1p-24, smallest_normal = 0x1p-14;
    const double tolerance = element_type(CUDNN_DATA_HALF).tolerance;
    CHECK(difference({12 * step}, {11 * step}, smallest_normal).error <= tolerance);
    CHECK(difference({13 * step}, {11 * step}, smallest_normal).error > tolerance);

    const OnTier handle(1);
    const Comparison comparison("softmax x=4,64,56,56 over=instance type=half", handle, false);
    CHECK(comparison.run(comparison.rungs().front()).fault == "");
  }

  TEST_CASE("fences catch a write beside an output, into its gaps, or into an input") {
    const OnTier handle(0);
    const auto poke = [&](const char* name, int offset) {
      Trial trial("activation x=2,2 mode=relu layout=gaps", handle);
      static_cast<float*>(trial.buffer(name).data())[offset] = 42;
      trial.run();
    };
    CHECK_NOTHROW(poke("y", 1));
    CHECK_THROWS_WITH(poke("y", -1), "it wrote outside y");
    CHECK_THROWS_WITH(poke("y", 2), "it wrote outside y");
    CHECK_THROWS_WITH(poke("x", 0), "it changed its input x");
  }
}
