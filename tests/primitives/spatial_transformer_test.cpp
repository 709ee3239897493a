#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("spatial transformer: the chapter's worked example") {
    // [example]
    check_example("grid y=1,1,2,2", {{"theta", {0.5, 0, 0, 0, 1, 0}}},
                  {{"grid", {-0.5, -1, 0.5, -1, -0.5, 1, 0.5, 1}}});
    check_example("sampler x=1,1,2,2 to=2,2", {{"x", {0, 4, 8, 16}}, {"grid", {-0.5, -1, 0.5, -1, -0.5, 1, 0.5, 1}}},
                  {{"y", {1, 3, 10, 14}}});
    // [example]
  }

  TEST_CASE("sampler: outside the image is 0, however far") {
    check_example("sampler x=1,1,2,2 to=1,4", {{"x", {8, 8, 8, 8}}, {"grid", {2, 0, 3, 0, 1e30, 0, 0, -inf}}},
                  {{"y", {4, 0, 0, 0}}});
  }

  TEST_CASE("spatial transformer: gradients match finite differences") {
    check_gradients("grid y=2,1,3,4", "grid y=2,1,3,4 backward=1", {"theta"}, "grid");
    check_gradients("sampler x=2,2,3,4 to=4,3", "sampler x=2,2,3,4 to=4,3 backward=1", {"x", "grid"});
  }
}
