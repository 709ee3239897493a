#include <cfloat>

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("pooling: the chapter's worked example") {
    // [example]
    const Results given{{"x", {-6, -3, 9, 3}}};
    check_example("pooling x=1,1,4 r=3 pad=1 stride=2 mode=max", given, {{"y", {-3, 9}}});
    check_example("pooling x=1,1,4 r=3 pad=1 stride=2 mode=mean", given, {{"y", {-4.5, 3}}});
    check_example("pooling x=1,1,4 r=3 pad=1 stride=2 mode=mean_padded", given, {{"y", {-3, 3}}});
    // [example]
    // A third window has one cell of input, one of padding and one beyond the padding.
    check_example("pooling x=1,1,4 r=3 pad=1 stride=2 mode=mean_padded ceil=1", given, {{"y", {-3, 3, 1.5}}});
  }

  TEST_CASE("pooling: a tie's gradient goes to the first maximum") {
    check_example("pooling x=1,1,2,2 r=2,2 mode={max|max_deterministic} backward=1", {{"x", {1, 5, 5, 5}}, {"dy", {7}}},
                  {{"dx", {0, 7, 0, 0}}});
  }

  TEST_CASE("pooling: windows with nothing to choose from") {
    check_example("pooling x=1,1,4 r=2 stride=2 mode=max", {{"x", {-inf, -inf, NaN, NaN}}}, {{"y", {-inf, -FLT_MAX}}});
    check_example("pooling x=1,1,1 r=1 pad=1 mode=max type=half", {{"x", {2}}}, {{"y", {-65504, 2, -65504}}});
    check_example("pooling x=1,1,1 r=1 pad=1 mode=mean", {{"x", {2}}}, {{"y", {0, 2, 0}}});
  }

  TEST_CASE("pooling: negative padding crops") {
    const Values x{9, 9, 9, 9, 9, 1, 2, 9, 9, 9, 9, 9};
    const std::string cropped = "pooling x=1,1,3,4 r=1,2 pad=-1,-1 layout={nchw|nhwc|gaps} ";
    check_example(cropped + "mode=max", {{"x", x}}, {{"y", {2}}});
    check_example(cropped + "mode={mean|mean_padded}", {{"x", x}}, {{"y", {1.5}}});
    check_example(cropped + "mode=max backward=1", {{"x", x}, {"dy", {7}}},
                  {{"dx", {0, 0, 0, 0, 0, 0, 7, 0, 0, 0, 0, 0}}});
    check_example(cropped + "mode=mean backward=1 beta=2", {{"dx", Values(12, 1)}, {"dy", {6}}},
                  {{"dx", {2, 2, 2, 2, 2, 5, 5, 2, 2, 2, 2, 2}}});
    check_example("pooling x=1,1,3,1 r=1,1 pad=-1,1 mode=mean", {{"x", {9, 4, 9}}}, {{"y", {0, 4, 0}}});
    check_refused("pooling x=1,1,4 r=1 pad=-2 mode=max", "pad is -2, which crops away all of the input");
  }

  TEST_CASE("pooling: the NaN option") {
    const Results given{{"x", {NaN, 1, 2, NaN}}};
    check_example("pooling x=1,1,4 r=2 mode=max", given, {{"y", {1, 2, 2}}});
    check_example("pooling x=1,1,4 r=2 mode=max propagate=1", given, {{"y", {NaN, 2, NaN}}});
  }

  TEST_CASE("pooling: a mean's backward pass needs neither x nor y") {
    const Handle handle;
    const auto pool = OWNED(Pooling);
    check(cudnnSetPooling2dDescriptor(pool, CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING, CUDNN_PROPAGATE_NAN, 1, 2, 0,
                                      0, 1, 1));
    const float one = 1, zero = 0, dy = 6;
    std::vector<float> dx(2);
    check(cudnnPoolingBackward(handle, pool, &one, nullptr, nullptr, TensorDescriptor({1, 1, 1, 1}), &dy, nullptr,
                               nullptr, &zero, TensorDescriptor({1, 1, 1, 2}), dx.data()));
    CHECK(dx == std::vector<float>{3, 3});
  }

  TEST_CASE("pooling: gradients match finite differences") {
    for (const std::string& line :
         expand("pooling x=1,2,5,6 mode={max|mean|mean_padded} r=3,2 pad=1,1 stride=2,1 ceil=1")) {
      check_gradients(line, line + " backward=1", {"x"});
    }
  }

  TEST_CASE("pooling: refusals") {
    check_refused("pooling x=1,1,4 r=5 mode=max", "the window is 5, but the padded input only 4");
    check_refused("pooling x=1,1,4 r=2 stride=2 to=3 mode=max", "its last window would start beyond the padded input");
  }
}
