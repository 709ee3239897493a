#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("lrn: the chapter's worked example") {
    // [example]
    check_example("lrn x=1,3,1,1 n=3 a=3 b=1 k=1", {{"x", {1, 2, 3}}}, {{"y", {1.0 / 6, 2.0 / 15, 3.0 / 14}}}, 1e-6);
    // [example]
    // An even window reaches further up than down.
    check_example("lrn x=1,3,1,1 n=2 a=2 b=1 k=1", {{"x", {1, 2, 3}}}, {{"y", {1.0 / 6, 2.0 / 14, 3.0 / 10}}}, 1e-6);
  }

  TEST_CASE("divisive norm: the chapter's worked example") {
    // [divisive]
    check_example("divisive_norm x=1,1,3 n=3 a=3 b=1 k=1", {{"x", {1, 2, 3}}, {"means", {1, 2, 0}}},
                  {{"y", {1.0 / 2, 2.0 / 3, 3.0 / 14}}}, 1e-6);
    // [divisive]
    check_example("divisive_norm x=1,1,3 n=3 a=3 b=1 k=1 means=0", {{"x", {1, 2, 3}}},
                  {{"y", {1.0 / 6, 2.0 / 15, 3.0 / 14}}}, 1e-6);
  }

  TEST_CASE("local norms: gradients match finite differences, for even windows too") {
    for (const std::string& line : expand("{lrn x=2,6,1,2|divisive_norm x=1,1,4,5 means=0} n={3|4} a=2")) {
      check_gradients(line, line + " backward=1", {"x"});
    }
    for (const std::string& line : expand("divisive_norm x={1,2,4,5|1,1,3,2,3} n={3|4} a=2")) {
      check_gradients(line, line + " backward=1", {"x", "means"});
    }
  }

  TEST_CASE("local norms: the descriptor starts with cuDNN's defaults, and keeps what it is given") {
    const auto norm = OWNED(LRN);
    const auto settings = [&] {
      unsigned n = 0;
      double a = 0, b = 0, k = 0;
      check(cudnnGetLRNDescriptor(norm, &n, &a, &b, &k));
      return Values{1.0 * n, a, b, k};
    };
    CHECK(settings() == Values{5, 1e-4, 0.75, 2});
    check(cudnnSetLRNDescriptor(norm, 3, 0.5, 2, 1));
    check_refused(cudnnSetLRNDescriptor(norm, 17, 1, 1, 1), "n is 17, but must be 1 to 16");
    check_refused(cudnnSetLRNDescriptor(norm, 4, 1, 1, 0), "k is 0, but must be at least");
    CHECK(settings() == Values{3, 0.5, 2, 1});
  }
}
