#include <array>

#include "tests/support.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;

namespace {

/// Holds <forward(x), dy> against <x, backward(dy)> on every tier. `options` are the arguments before alpha.
template <class Function, class... Options>
void check_adjoint(Function forward, Function backward, const Dims& x_dims, const Dims& y_dims, Options... options) {
  const TensorDescriptor x_desc(x_dims, CUDNN_DATA_DOUBLE), y_desc(y_dims, CUDNN_DATA_DOUBLE);
  const Values x = seeded_values("x", count_of(x_dims), "normal"), dy = seeded_values("dy", count_of(y_dims), "normal");
  const double one = 1, zero = 0;
  for (const int tier : {0, 1, 2}) {
    const OnTier handle(tier);
    Values y(dy.size()), dx(x.size());
    check(forward(handle, options..., &one, x_desc, x.data(), &zero, y_desc, y.data()));
    check(backward(handle, options..., &one, y_desc, dy.data(), &zero, x_desc, dx.data()));
    CHECK(dot(y, dy) != 0);
    CHECK(dot(y, dy) == doctest::Approx(dot(x, dx)).epsilon(1e-12));
  }
}

}  // namespace

TEST_SUITE("primitives") {
  TEST_CASE("space to batch: the chapter's worked example") {
    // [tiling]
    check_example("space_to_batch x=1,1,2,3 r=2,2 stride=2,2", {{"images", {1, 2, 3, 4, 5, 6}}},
                  {{"windows", {1, 2, 4, 5, 3, 0, 6, 0}}});
    check_example("batch_to_space x=1,1,1,4 r=1,3 stride=1,1", {{"windows", {1, 2, 3, 10, 20, 30}}},
                  {{"images", {1, 12, 23, 30}}});
    // [tiling]
    check_example("batch_to_space x=1,1,1,4 r=1,1 stride=1,3", {{"windows", {1, 2}}}, {{"images", {1, 0, 0, 2}}});
  }

  TEST_CASE("resize: the chapter's worked example") {
    // [resize]
    check_example("resize x=1,1,1,2 to=1,4 mode=nearest", {{"x", {0, 8}}}, {{"y", {0, 0, 8, 8}}});
    check_example("resize x=1,1,1,2 to=1,4 mode=bilinear", {{"x", {0, 8}}}, {{"y", {0, 2, 6, 8}}});
    // [resize]
    check_example("resize x=1,1,2,2 to=1,1 mode=bilinear", {{"x", {1, 2, 3, 6}}}, {{"y", {3}}});
    check_example("resize x=1,1,1,2 to=1,4 mode=nearest backward=1", {{"dy", {1, 2, 3, 4}}}, {{"dx", {3, 7}}});
  }

  TEST_CASE("spread: the chapter's worked example") {
    // [spread]
    check_example("spread x=1,1,1,2 stride=1,3 to=1,5 alpha=10 beta=1", {{"x", {1, 2}}, {"y", {1, 2, 3, 4, 5}}},
                  {{"y", {11, 2, 3, 24, 5}}});
    // [spread]
  }

  TEST_CASE("reshapes: each backward pass is the adjoint") {
    check_adjoint(tierdnnSpaceToBatchForward, tierdnnSpaceToBatchBackward, {2, 3, 6, 5}, {18, 3, 3, 2}, 2, 2);
    check_adjoint(tierdnnBatchToSpaceForward, tierdnnBatchToSpaceBackward, {18, 3, 3, 2}, {2, 3, 6, 5}, 2, 2);
    check_adjoint(tierdnnSpreadForward, tierdnnSpreadBackward, {2, 3, 2, 3}, {2, 3, 5, 5}, 3, 2);
    for (const tierdnnResizeMode_t mode : {TIERDNN_RESIZE_NEAREST, TIERDNN_RESIZE_BILINEAR}) {
      check_adjoint(tierdnnResizeForward, tierdnnResizeBackward, {2, 3, 4, 7}, {2, 3, 9, 3}, mode);
    }
  }

  TEST_CASE("reshapes: the size queries") {
    const TensorDescriptor images({2, 3, 6, 5}), windows({18, 3, 3, 2});
    int n = 0, c = 0, h = 0, w = 0, down = 0, across = 0;
    check(tierdnnGetSpaceToBatchOutputDim(images, 3, 2, 2, 2, &n, &c, &h, &w, &down, &across));
    CHECK(Dims{n, c, h, w, down, across} == Dims{18, 3, 3, 2, 3, 3});
    check(tierdnnGetBatchToSpaceOutputDim(windows, 3, 3, 2, 2, &n, &c, &h, &w));
    CHECK(Dims{n, c, h, w} == Dims{2, 3, 7, 6});
    check(tierdnnGetResizeOutputDim(images, 9, 1, &n, &c, &h, &w));
    CHECK(Dims{n, c, h, w} == Dims{2, 3, 9, 1});
    check(tierdnnGetSpreadOutputDim(images, 2, 3, &n, &c, &h, &w));
    CHECK(Dims{n, c, h, w} == Dims{2, 3, 11, 13});
    check_refused(tierdnnGetBatchToSpaceOutputDim(windows, 2, 2, 2, 2, &n, &c, &h, &w), "a multiple of 2x2 windows");
  }

  TEST_CASE("spread: the helper's descriptor does the same through cudnnTransformTensor") {
    const Handle handle;
    const TensorDescriptor small({1, 1, 2, 2}), large({1, 1, 3, 3}), cells;
    check(tierdnnDeriveSpreadDescriptor(cells, small, large, 2, 2));
    const std::array<float, 4> x{1, 2, 3, 4};
    std::array<float, 9> y{};
    const float one = 1, zero = 0;
    check(cudnnTransformTensor(handle, &one, small, x.data(), &zero, cells, y.data()));
    CHECK(y == std::array<float, 9>{1, 0, 2, 0, 0, 0, 3, 0, 4});
  }

  TEST_CASE("reshapes: refusals") {
    check_refused("spread x=1,1,2,2 stride=3,3 to=3,4", "covers 4x4");
    check_refused("space_to_batch x=1,1,4,4 r=2,2 stride=0,1", "the stride is 0x1, but each must be at least 1");
  }
}
