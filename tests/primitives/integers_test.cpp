#include <array>
#include <cstdint>

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("integers: a store rounds to even and saturates") {
    const Results given{{"x", {0.5, 1.5, -2.5, 127.6, 300, -1e10, inf, NaN}}};
    check_example("transform x=1,8,1,1 out={int8|int8x4}", given, {{"y", {0, 2, -2, 127, 127, -128, 127, 0}}});
    check_example("transform x=1,8,1,1 out={uint8|uint8x4}", given, {{"y", {0, 2, 0, 128, 255, 0, 255, 0}}});
    check_example("transform x=1,8,1,1 out=int32", given, {{"y", {0, 2, -2, 128, 300, INT32_MIN, INT32_MAX, 0}}});
    check_example("transform x=2 type=int32", {{"x", {16777217, INT32_MAX}}}, {{"y", {16777217, INT32_MAX}}});
  }

  TEST_CASE("integers: NCHW_VECT_C keeps four channels together") {
    const Handle handle;
    const TensorDescriptor plain({1, 4, 1, 2}, CUDNN_DATA_INT8), vectors;
    check(cudnnSetTensor4dDescriptor(vectors, CUDNN_TENSOR_NCHW_VECT_C, CUDNN_DATA_INT8x4, 1, 4, 1, 2));
    const std::array<std::int8_t, 8> x{0, 1, 10, 11, 20, 21, 30, 31};
    std::array<std::int8_t, 8> y{};
    const float one = 1, zero = 0;
    check(cudnnTransformTensor(handle, &one, plain, x.data(), &zero, vectors, y.data()));
    CHECK(y == std::array<std::int8_t, 8>{0, 10, 20, 30, 1, 11, 21, 31});
  }

  TEST_CASE("integers: the chapter's worked convolution") {
    // [example]
    const Results given{{"x", {100, 100, 100, 100}}, {"w", {1, 2, 3, 4, 1, 0, 0, 0}}};
    check_example("conv_forward x=1,4,1,1 k=2 r=1,1 alpha=0.125 type=int8 out=float", given, {{"y", {125, 12.5}}});
    check_example("conv_forward x=1,4,1,1 k=2 r=1,1 alpha=0.125 type=int8", given, {{"y", {125, 12}}});
    check_example("conv_forward x=1,4,1,1 k=2 r=1,1 type=int8", given, {{"y", {127, 100}}});
    // [example]
  }

  TEST_CASE("integers: max pooling and ReLU") {
    const Results given{{"x", {-128, -5, 127, 3}}};
    check_example("activation x=1,4,1,1 mode=relu type={int8|int8x4}", given, {{"y", {0, 0, 127, 3}}});
    check_example("pooling x=1,1,1,4 mode=max r=1,2 stride=1,2 type=int8", given, {{"y", {-5, 127}}});
  }

  TEST_CASE("integers: refusals") {
    check_refused("transform x=1,6,1,1 out=int8x4", "needs channels in fours");
    check_refused("transform x=4 type={int8x4|uint8x4}", "needs channels in fours");  // Rank 1 has one channel.
    check_refused("softmax x=1,4,1,1 type=int8", "must be float, double, half or bfloat16", CUDNN_STATUS_NOT_SUPPORTED);
  }
}
