#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("add: a bias reaches every cell of its channel") {
    check_example("add x=1,2,2 a=1,2,1 alpha=2 beta=1 layout={nchw|nhwc}", {{"a", {10, 20}}, {"c", {1, 2, 3, 4}}},
                  {{"c", {21, 22, 43, 44}}});
  }

  TEST_CASE("add: a scalar of 0 keeps its tensor's NaN out") {
    check_example("add x=2 a=2 alpha=0 beta=2", {{"a", {NaN, inf}}, {"c", {1, 2}}}, {{"c", {2, 4}}});
    check_example("add x=2 a=2 alpha=2 beta=0", {{"a", {1, 2}}, {"c", {NaN, inf}}}, {{"c", {2, 4}}});
  }

  TEST_CASE("add: refusals") {
    check_refused("add x=2,4,6,6 a=1,3,1,1", "aDesc is 1x3x1x1, but each size must be 1 or that of cDesc, 2x4x6x6");
    check_refused("add x=2,4,6,6 a=1,4", "aDesc is 1x4");
  }
}
