#include <cmath>

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("softmax: by channel and by instance") {
    const Results given{{"x", {0, 0, std::log(3), std::log(5)}}};
    check_example("softmax x=1,2,2 algo={fast|accurate}", given, {{"y", {1. / 4, 1. / 6, 3. / 4, 5. / 6}}}, 1e-6);
    check_example("softmax x=1,2,2 algo={fast|accurate} over=instance", given, {{"y", {0.1, 0.1, 0.3, 0.5}}}, 1e-6);
    check_example("softmax x=1,2 algo=log", {{"x", {7, 7}}}, {{"y", {-std::log(2), -std::log(2)}}}, 1e-6);
  }

  TEST_CASE("softmax: only the fast form overflows") {
    // [overflow]
    const Results given{{"x", {1000, 1000}}};
    check_example("softmax x=1,2 algo=fast", given, {{"y", {NaN, NaN}}});
    check_example("softmax x=1,2 algo=accurate", given, {{"y", {0.5, 0.5}}});
    // [overflow]
  }

  TEST_CASE("softmax: infinities and NaN") {
    check_example("softmax x=1,2 type={float|half}", {{"x", {-inf, -inf}}}, {{"y", {0, 0}}});
    check_example("softmax x=1,2 algo=log", {{"x", {-inf, -inf}}}, {{"y", {-inf, -inf}}});
    check_example("softmax x=1,2", {{"x", {-inf, 3}}}, {{"y", {0, 1}}});
    check_example("softmax x=2,2 algo={accurate|log}", {{"x", {NaN, 3, inf, 3}}}, {{"y", {NaN, NaN, NaN, NaN}}});
  }

  TEST_CASE("softmax: the logarithm of a near certainty keeps its digits") {
    const double tail = std::log1p(2 * std::exp(-18.0)), faint = 2 * std::exp(-50.0);
    check_example("softmax x=1,3 algo=log", {{"x", {0, -18, -18}}}, {{"y", {-tail, -18 - tail, -18 - tail}}}, 1e-5);
    check_example("softmax x=1,3 algo=log type=double", {{"x", {-50, -50, 0}}}, {{"y", {-50, -50, -faint}}}, 1e-12);

    Values x(3000, -30), y = x;
    x[1234] = 0, y[1234] = -2999 * std::exp(-30.0);
    check_example("softmax x=1,3000 algo=log", {{"x", x}}, {{"y", y}}, 1e-5);

    check_example("softmax x=1,3 algo=log backward=1", {{"y", {-tail, -18, -18}}, {"dy", {1, 0, 0}}},
                  {{"dx", {tail, -tail / 2, -tail / 2}}}, 1e-5);
  }

  TEST_CASE("softmax: gradients match finite differences") {
    for (const std::string& line : expand("softmax x=2,3,4 algo={fast|accurate|log} over={channel|instance}")) {
      check_gradients(line, line + " backward=1", {"x"});
    }
  }
}
