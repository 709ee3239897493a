#include <array>

#include "tests/support.hpp"

using namespace tierdnn::tests;

namespace {

/// With memory enough for every shape that the tests give it.
cudnnStatus_t multiply(const Dims& a, const Dims& b, const Dims& c, const tierdnnEpilogue_t* epilogue = nullptr) {
  static const Handle handle;
  std::vector<float> factors(64), result(64);
  return tierdnnMatmul(handle, CUDNN_FMA_MATH, TensorDescriptor(a), factors.data(), TensorDescriptor(b), factors.data(),
                       epilogue, nullptr, 0, TensorDescriptor(c), result.data());
}

}  // namespace

TEST_SUITE("primitives") {
  TEST_CASE("matmul: the chapter's worked example") {
    // [example]
    const Values a{1, 2, 3,  //
                   4, 5, 6};
    const Values b{1, 0,   //
                   2, -1,  //
                   0, 3};
    check_example("matmul m=2 n=2 k=3 transpose={none|a|b|abc}", {{"a", a}, {"b", b}}, {{"c", {5, 7, 14, 13}}});
    // [example]
    check_example("matmul m=2 n=2 k=3 align=8 type={half|bf16|double}", {{"a", a}, {"b", b}}, {{"c", {5, 7, 14, 13}}});
    check_example("matmul m=1 n=2 k=3 batch=2 b.batch=1", {{"a", a}, {"b", b}}, {{"c", {5, 7, 14, 13}}});
    check_example("matmul m=1 n=1 k=3 batch=2,2 a.batch=2,1 b.batch=1,2", {{"a", a}, {"b", b}},
                  {{"c", {7, 8, 16, 14}}});
  }

  TEST_CASE("matmul: an epilogue's steps go in order, after alpha and beta") {
    // [epilogue]
    check_example("matmul m=2 n=2 k=1 alpha=2 then=bias,relu,mul step2.dims=1,1,2,1",
                  {{"a", {1, 2}}, {"b", {3, 4}}, {"step0", {-10, 1}}, {"step2", {1, -1}}}, {{"c", {0, 9, -2, -17}}});
    // [epilogue]
    const Results given{{"a", {1}}, {"b", {3, 4}}, {"c", {10, -10}}};
    check_example("matmul m=1 n=2 k=1 beta=0.5 then=relu", given, {{"c", {8, 0}}});
    check_example("matmul m=1 n=2 k=1 beta=1 then=mul step0.in_place=1 step0.scale=2", given, {{"c", {260, 120}}});
    check_example("matmul m=1 n=1 k=1 then=add step0.scale=0", {{"a", {2}}, {"b", {3}}, {"step0", {NaN}}},
                  {{"c", {6}}});
  }

  TEST_CASE("matmul: the result is rounded once, to its own type") {
    // Half has only even numbers from 2048 on.
    const Results given{{"a", {2048, 1, 1, 1}}, {"b", {1, 1, 1, 1}}};
    check_example("matmul m=1 n=1 k=4 {type=half|out=half}", given, {{"c", {2052}}});
    check_example("matmul m=1 n=1 k=4 type=half out=float", given, {{"c", {2051}}});
    check_example("matmul m=1 n=1 k=2 type=half then=bias", {{"a", {2048, 1}}, {"b", {1, 1}}, {"step0", {-2048}}},
                  {{"c", {1}}});
  }

  TEST_CASE("matmul: FMA math keeps the bits that TF32 would drop") {
    const double value = 1 + 0x1p-14;
    check_example("matmul m=64 n=64 k=64 math=fma", {{"a", Values(4096, value)}, {"b", Values(4096, 0x1p-6)}},
                  {{"c", Values(4096, value)}});
  }

  TEST_CASE("matmul: each form of GELU is its own, far into both tails") {
    // The forms differ by 4e-4 at 3, which bfloat16 would not show.
    const Results given{{"a", {1}}, {"b", {-60000, -50, -3, -0.5, 0, 1, 3, 60000}}};
    check_example("matmul m=1 n=8 k=1 type=half out=float then=gelu", given,
                  {{"c", {0, 0, -0.00404969409, -0.154268769, 0, 0.841344746, 2.99595031, 60000}}}, 2e-5);
    check_example("matmul m=1 n=8 k=1 type=half out=float then=gelu_tanh", given,
                  {{"c", {0, 0, -0.00363739208, -0.154285990, 0, 0.841191991, 2.99636261, 60000}}}, 2e-5);
  }

  TEST_CASE("matmul: the way back through a bias and an activation") {
    // [bias_activation]
    check_example("bias_activation_backward m=2 n=3 mode=relu",
                  {{"z", {1, -1, 2, 3, 4, -2}}, {"dy", {1, 2, 3, 4, 5, 6}}},
                  {{"dz", {1, 0, 3, 4, 5, 0}}, {"dbias", {5, 5, 3}}});
    // [bias_activation]
    check_example("bias_activation_backward m=2 n=3 mode=identity only_bias=1", {{"dy", {1, 2, 3, 4, 5, 6}}},
                  {{"dbias", {5, 7, 9}}});
    const Results given{{"z", {-1e20, -1, 0, 1, 1e20}}, {"dy", {2, 2, 2, 2, 2}}};
    check_example("bias_activation_backward m=1 n=5 mode=gelu", given, {{"dz", {0, -0.166630941, 1, 2.16663094, 2}}},
                  2e-5);
    check_example("bias_activation_backward m=1 n=5 mode=gelu_tanh", given,
                  {{"dz", {0, -0.165928168, 1, 2.16592817, 2}}}, 2e-5);
    check_refused("bias_activation_backward m=2 n=3 mode=relu dbias.type=half",
                  "dbiasDesc is half, but dyDesc is float");
  }

  TEST_CASE("matmul: refusals name the argument and what was expected") {
    check(multiply({2, 3}, {3, 4}, {2, 4}));
    check(multiply({2, 1, 2, 3}, {3, 3, 4}, {2, 3, 2, 4}));
    check_refused(multiply({2, 3}, {4, 4}, {2, 4}), "aDesc has 3 columns, but bDesc has 4 rows");
    check_refused(multiply({2, 3}, {3, 4}, {4, 2}), "cDesc's matrices are 4x2, but the product is 2x4");
    check_refused(multiply({3}, {3, 4}, {1, 4}), "aDesc is 3, but a matrix has two axes");
    check_refused(multiply({2, 3}, {1, 1, 1, 3, 4}, {2, 4}), "two axes at most", CUDNN_STATUS_NOT_SUPPORTED);
    check_refused("matmul m=2 n=2 k=2 batch=3 b.batch=2", "bDesc has a batch of 1x2, but each size must be 1 or");
    check_refused("matmul m=2 n=2 k=2 b.type=half", "bDesc is half, but aDesc is float");
    check_refused("matmul m=2 n=2 k=2 c.strides=0,0,0,1",
                  "c is written, but its strides put two elements in one place");
    check_refused("matmul m=2 n=2 k=2 {out=double|type=double out=float}", "both or neither must be double",
                  CUDNN_STATUS_NOT_SUPPORTED);
    check_refused("matmul m=2 n=2 k=2 {type=int8|out=int32|then=add step0.type=int8}", "must be float, double, half or",
                  CUDNN_STATUS_NOT_SUPPORTED);
  }

  TEST_CASE("matmul: a bad epilogue is refused") {
    check_refused("matmul m=2 n=3 k=2 then=relu,add step1.dims=1,1,1,2",
                  "step1Desc is 1x1x1x2, but each size must be 1 or that of cDesc");
    check_refused("matmul m=2 n=2 k=2 {beta=1 then=|then=relu,}relu,relu,relu,relu,relu,relu", "the limit is 6",
                  CUDNN_STATUS_NOT_SUPPORTED);

    const TensorDescriptor row({2}), square({2, 2});
    const auto refused = [](const tierdnnEpilogue_t& epilogue, const char* words) {
      check_refused(multiply({2, 2}, {2, 2}, {2, 2}, &epilogue), words);
    };
    const auto refused_step = [&](const tierdnnPointwise_t& step, const char* words) {
      refused({1, 0, 1, &step}, words);
    };
    refused({1, 0, -1}, "stepCount is -1");
    refused({1, 0, 1}, "epilogue->steps is null");
    refused_step({TIERDNN_POINTWISE_ADD, 1}, "step0Desc is null");
    refused_step({TIERDNN_POINTWISE_MULTIPLY, 0, row}, "step0 is null");
    refused_step({TIERDNN_POINTWISE_ACTIVATION}, "activationDesc is null");

    const Handle handle;
    std::array<float, 4> a{}, c{};
    const tierdnnPointwise_t first_row{TIERDNN_POINTWISE_ADD, 1, row, c.data()};
    const tierdnnEpilogue_t racing{1, 0, 1, &first_row};
    const auto onto_c = [&](const float* factor, const tierdnnEpilogue_t* epilogue) {
      return tierdnnMatmul(handle, CUDNN_FMA_MATH, square, factor, square, a.data(), epilogue, nullptr, 0, square,
                           c.data());
    };
    check_refused(onto_c(a.data(), &racing), "step0 is c, so it must have its type, sizes and strides");
    check_refused(onto_c(c.data(), nullptr), "c is a, but this operation cannot work in place");
  }
}
