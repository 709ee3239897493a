#include <bit>
#include <cmath>

#include "tests/support.hpp"

using namespace tierdnn::tests;

TEST_SUITE("primitives") {
  TEST_CASE("batch norm: the chapter's worked example") {
    // [example]
    check_example("batch_norm x=4,1 step=train epsilon=0 factor=0.5",
                  {{"x", {1, 1, 5, 5}}, {"scale", {10}}, {"bias", {100}}, {"mean", {1}}, {"variance", {2}}},
                  {{"y", {90, 90, 110, 110}},
                   {"saved_mean", {3}},
                   {"saved_inverse_std", {0.5}},
                   {"mean", {2}},
                   {"variance", {(2 + 16.0 / 3) / 2}}},
                  1e-6);
    // [example]
    check_example("batch_norm x=2,1 step=infer epsilon=1",
                  {{"x", {1, 5}}, {"scale", {10}}, {"bias", {100}}, {"mean", {3}}, {"variance", {3}}},
                  {{"y", {90, 110}}}, 1e-6);
  }

  TEST_CASE("batch norm: a large mean does not swamp the variance") {
    Values x(4096);
    for (std::size_t i = 0; i < x.size(); ++i) x[i] = 10000 + static_cast<double>(i % 4);
    check_example("batch_norm x={4096,1|64,1,8,8|1,1,64,64} step=train epsilon=0 mode={1|2}", {{"x", x}},
                  {{"saved_mean", {10001.5}}, {"saved_inverse_std", {1 / std::sqrt(1.25)}}}, 1e-5);
  }

  TEST_CASE("batch norm: the squares may overflow where the values do not") {
    for (const double size : {1e18, 1e30}) {
      Values x(1024), y(1024);
      for (std::size_t i = 0; i < x.size(); ++i) y[i] = std::popcount(i) % 2 == 0 ? 1 : -1, x[i] = size * y[i];
      const double variance = size < 1e19 ? size * size * 1024 / 1023 : inf;
      check_example("batch_norm x={1024,1|4,1,16,16} step=train factor=1", {{"x", x}, {"scale", {1}}, {"bias", {0}}},
                    {{"y", y}, {"saved_inverse_std", {1 / size}}, {"variance", {variance}}}, 1e-5);
    }
  }

  TEST_CASE("batch norm: one value per channel has a variance of 0") {
    check_example("batch_norm x=1,2,1,1 step=train factor=0.5", {{"bias", {3, 4}}, {"variance", {2, 6}}},
                  {{"y", {3, 4}}, {"variance", {1, 3}}});
  }

  TEST_CASE("batch norm: gradients match finite differences") {
    for (const std::string& line : expand("batch_norm x=3,2,2,3 mode={0|1} saved={0|1}")) {
      check_gradients(line + " step=train", line + " step=backward", {"x", "scale", "bias"});
    }
    for (const std::string& line : expand("batch_norm x=3,2,2,3 add=1 coef=0.75 "
                                          "then={identity|relu|sigmoid|tanh|clipped|elu|swish|gelu|gelu_tanh}")) {
      check_gradients(line + " step=train", line + " step=backward", {"x", "z", "scale", "bias"});
    }
  }

  TEST_CASE("batch norm: any tier's backward pass follows any tier's forward pass") {
    for (const std::string& line :
         expand("batch_norm x=4,8,5,6 step=backward layout={nchw|nhwc} {|then=swish coef=1 add=1}")) {
      check_tier_pairs(line);
    }
  }

  TEST_CASE("batch norm: the derived descriptor") {
    const TensorDescriptor x({4, 3, 5, 6}, CUDNN_DATA_HALF), derived;
    for (const auto& [mode, expected] : {std::pair{CUDNN_BATCHNORM_PER_ACTIVATION, Dims{1, 3, 5, 6}},
                                         {CUDNN_BATCHNORM_SPATIAL, {1, 3, 1, 1}},
                                         {CUDNN_BATCHNORM_SPATIAL_PERSISTENT, {1, 3, 1, 1}}}) {
      check(cudnnDeriveBNTensorDescriptor(derived, x, mode));
      cudnnDataType_t type{};
      int rank = 0;
      Dims dims(4), strides(4);
      check(cudnnGetTensorNdDescriptor(derived, 4, &type, &rank, dims.data(), strides.data()));
      CHECK(type == CUDNN_DATA_FLOAT);
      CHECK(dims == expected);
    }
  }

  TEST_CASE("batch norm: refusals") {
    check_refused("batch_norm x=2,3,4,5 step=infer epsilon=-1", "epsilon is -1, but must be 0 or more");
    check_refused("batch_norm x=2,3,4,5 step=infer type=half scale.type=half", "half data needs float");
  }
}
