/// @file
/// Each primitive of the C++ interface on a worked example, so that every argument is seen to reach its place.
#include <sstream>

#include <doctest/doctest.h>
#include <tierdnn/tierdnn.hpp>

using namespace tierdnn;
using doctest::Contains;
using Floats = std::vector<float>;

namespace {

/// With the tensors that most of the examples use.
struct OnTier2 {
  Tensor<float> make(const Shape& shape, const Floats& values) const { return {handle, shape, values}; }

  const Handle handle{2};
  const Tensor<float> x = make({1, 1, 3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  const Tensor<float> w = make({1, 1, 2, 2}, {1, 0, 2, -1});
};

void expect(const Tensor<float>& got, const Floats& expected) {
  const Floats values = got.read();
  REQUIRE(values.size() == expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) CHECK(values[i] == doctest::Approx(expected[i]));
}

}  // namespace

TEST_CASE_FIXTURE(OnTier2, "convolution") {
  Tensor<float> y = convolution(handle, x, w, {.deterministic = true, .workspace_limit = 0});
  expect(y, {4, 6, 10, 12});
  convolution(handle, x, w, y, {.flip = true}, {.alpha = 2, .beta = -1});
  expect(y, {12, 14, 18, 20});
  expect(convolution(handle, x, w, {.dilation = 2}), {6});
  CHECK(convolution_shape({2, 6, 9}, {4, 3, 3}, {.pad = 1, .stride = 2, .groups = 2}) == Shape{2, 4, 5});

  const Tensor<float> dy = make({1, 1, 2, 2}, {1, 0, 0, 2}), bias = make({1, 1, 1, 1}, {-7});
  const auto [dx, dw] = convolution_backward(handle, x, w, dy);
  expect(dx, {1, 0, 0, 2, 1, 0, 0, 4, -2});
  expect(dw, {11, 14, 20, 23});
  expect(convolution_backward_bias(handle, dy), {3});
  expect(fused_convolution(handle, x, w, {.bias = bias, .activation = {Function::relu}}), {0, 0, 3, 5});
  expect(fused_convolution(handle, x, w, {.bias = bias, .residual = dy, .residual_scale = 3, .alpha = 2}),
         {4, 5, 13, 23});
  expect(im2col(handle, x, {1, 1, 3, 2}), {1, 2, 2, 3, 4, 5, 5, 6, 7, 8, 8, 9});

  expect(convert<float>(handle, convolution(handle, convert<double>(handle, x), convert<double>(handle, w))),
         {4, 6, 10, 12});
  convolution(handle, convert<std::int8_t>(handle, x), convert<std::int8_t>(handle, w), y);
  expect(y, {4, 6, 10, 12});

  CHECK_THROWS_WITH(convolution(handle, x, w, {.pad = {1, 2, 3}}),
                    "pad has 3 values, but the tensor has 2 spatial axes");
  CHECK_THROWS_WITH(convolution(handle, x, w, y, {.pad = 1}), Contains("yDesc is 1x1x2x2"));
  CHECK_THROWS_WITH(convolution(handle, x, w.view().transpose(2, 3)), Contains("must be contiguous"));
  CHECK_THROWS_WITH(im2col(handle, x, w.shape(), y), Contains("must be float 4x4"));
}

TEST_CASE_FIXTURE(OnTier2, "a convolution with unequal padding, further steps and another type") {
  const Convolution same{.stride = 2, .pad_end = 1};
  expect(convolution(handle, x, w, same), {4, 15, 7, 9});
  const Tensor<float> gate = make({1, 1, 2, 1}, {1, -1});
  Tensor<float> y(handle, {1, 1, 2, 2});
  fused_convolution(handle, convert<Half>(handle, x), convert<Half>(handle, w), y,
                    {.then = {Pointwise::multiply(gate, 0.5)}}, same);
  expect(y, {2, 7.5, -3.5, -4.5});
  CHECK((std::ostringstream() << ConvolutionDescriptor(same)).str().find("pad 0x0 before and 1x1 after") !=
        std::string::npos);
}

TEST_CASE_FIXTURE(OnTier2, "matmul") {
  // [matmul]
  const Tensor<float> a = make({2, 3}, {1, 2, 3, 4, 5, 6}), weights = make({2, 3}, {1, 2, 0, 0, -1, 3});
  const Tensor<float> bias = make({2}, {-6, 0});
  const View<const float> b = weights.view().transpose(0, 1);
  Tensor<float> c = matmul(handle, a, b, {.bias = bias, .activation = {Function::relu}});
  expect(c, {0, 7, 8, 13});
  // [matmul]
  matmul(handle, a, b, c, {.residual = c, .residual_scale = -1, .alpha = 2},
         {.allow_tf32 = true, .workspace_limit = 0});
  expect(c, {10, 7, 20, 13});
  expect(matmul(handle, a.view().reshape({2, 1, 3}), b,
                {.then = {Pointwise::add(bias, 2), Pointwise::activate({Function::relu})}}),
         {0, 7, 2, 13});
  CHECK(matmul_shape({5, 1, 2, 3}, {4, 3, 7}) == Shape{5, 4, 2, 7});
  CHECK_THROWS_WITH(matmul(handle, a, weights), Contains("aDesc has 3 columns, but bDesc has 2 rows"));
  CHECK_THROWS_WITH(matmul(handle, a, bias), Contains("a matrix has two axes"));
}

TEST_CASE_FIXTURE(OnTier2, "attention") {
  // [attention]
  const Tensor<float> q = make({1, 1, 2, 2}, {1, 0, 0, 1}), k = make({1, 1, 3, 2}, {0, 0, 0, 1, 1, 0});
  const Tensor<float> v = make({1, 1, 3, 1}, {4, 8, 12}), dy = make({1, 1, 2, 1}, {1, 0});
  const Attention options{.scale = std::log(2), .causal = Causal::bottom_right};
  expect(attention(handle, q, k, v, options), {6, 8});

  // Training keeps the log-sum-exp.
  Tensor<float> y(handle, dy.shape()), lse(handle, {1, 1, 2});
  Tensor<float> dq(handle, q.shape()), dk(handle, k.shape()), dv(handle, v.shape());
  attention(handle, q, k, v, y, lse, options);
  attention_backward(handle, q, k, v, y, lse, dy, {dq, dk, dv}, options);
  expect(dv, {0.5, 0.5, 0});
  // [attention]
  const Tensor<std::int32_t> length(handle, {1}, {1});
  expect(attention(handle, q, k, v, {.key_lengths = length}), {4, 4});
  CHECK_THROWS_WITH(attention(handle, q, k, v, {.key_lengths = dy}), Contains("key_lengths is float"));
  CHECK(attention(handle, q, k, v, {.dropout = 0.5, .seed = 3}).read() != attention(handle, q, k, v).read());
}

TEST_CASE_FIXTURE(OnTier2, "the scalar activations are the library's") {
  const Floats points{-2, -0.5, 0, 0.5, 1.5, 3};
  const Tensor<float> at = make({6}, points), ones = make({6}, Floats(6, 1));
  const auto compare = [&](Function function, float (*value)(float), float (*slope)(float)) {
    Floats values, slopes;
    for (const float point : points) {
      values.push_back(value(point));
      slopes.push_back(slope(point));
    }
    const Tensor<float> y = activation(handle, at, {function, 1.5});
    expect(y, values);
    expect(activation_backward(handle, at, y, ones, {function, 1.5}), slopes);
  };
  using namespace scalar;
  compare(Function::sigmoid, sigmoid, sigmoid_derivative);
  compare(Function::relu, relu, relu_derivative);
  compare(Function::tanh, scalar::tanh, tanh_derivative);
  compare(
      Function::clipped_relu, [](float v) { return clipped_relu(v, 1.5); },
      [](float v) { return clipped_relu_derivative(v, 1.5); });
  compare(Function::elu, [](float v) { return elu(v, 1.5); }, [](float v) { return elu_derivative(v, 1.5); });
  compare(Function::swish, [](float v) { return swish(v, 1.5); }, [](float v) { return swish_derivative(v, 1.5); });
  compare(Function::gelu, gelu, gelu_derivative);
  compare(Function::gelu_tanh, gelu_tanh, gelu_tanh_derivative);

  const Tensor<float> nan = make({1}, {NAN});
  CHECK(std::isnan(activation(handle, nan, {Function::relu}).read()[0]));
  expect(activation(handle, nan, {.function = Function::relu, .propagate_nan = false}), {0});
}

TEST_CASE_FIXTURE(OnTier2, "pooling and softmax") {
  expect(pooling(handle, x), {5});
  expect(pooling(handle, x, {.mode = PoolingMode::mean, .stride = 1}), {3, 4, 6, 7});
  expect(pooling_backward(handle, x, w, {.stride = 1}), {0, 0, 0, 0, 1, 0, 0, 2, -1});

  const Tensor<float> y = softmax(handle, make({1, 2}, {0, std::log(3.0F)}));
  expect(y, {0.25, 0.75});
  expect(softmax_backward(handle, y, make({1, 2}, {16, 0})), {3, -3});
  expect(softmax(handle, make({1, 1, 2}, {5, 5}), {SoftmaxKind::log, SoftmaxOver::instance}),
         Floats(2, std::log(0.5F)));
}

TEST_CASE_FIXTURE(OnTier2, "layer normalisation") {
  const Tensor<float> row = make({1, 4}, {0, 2, 2, 8}), weight = make({4}, {9, 3, 3, 3});
  Tensor<float> mean(handle, layer_norm_shape(row.shape())), inverse_std(handle, mean.shape());
  expect(layer_norm(handle, row, weight, {}, {.epsilon = 0}, {mean, inverse_std}), {-9, -1, -1, 5});
  expect(layer_norm(handle, make({2}, {1, 7}), {}, {}, {.rms = true, .epsilon = 0}), {0.2, 1.4});

  Tensor<float> dx(handle, row.shape()), dweight(handle, weight.shape());
  layer_norm_backward(handle, row, weight, {mean, inverse_std}, make({1, 4}, {4, 0, 0, 0}), dx, dweight);
  expect(dx, {6, -4, -4, 2});
  expect(dweight, {-4, 0, 0, 0});
  CHECK_THROWS_WITH(layer_norm(handle, row, {}, {}, {}, {dx}), Contains("mean is float 1x4"));
}

TEST_CASE_FIXTURE(OnTier2, "the CTC loss") {
  const Tensor<float> logits(handle, {3, 1, 2});
  const Tensor<std::int32_t> labels(handle, {1, 2}, {0, 0}), two(handle, {1}, {2}), three(handle, {1}, {3});
  Tensor<float> costs(handle, {1}), dx(handle, logits.shape());
  ctc_loss(handle, logits, labels, two, three, costs, dx, {.blank = 1});
  expect(costs, {std::log(8.0F)});
  expect(dx, {-0.5, 0.5, 0.5, -0.5, -0.5, 0.5});
  CHECK_THROWS_WITH(ctc_loss(handle, logits, labels, labels, three, costs), Contains("label_lengths is int32 1x2"));
}

TEST_CASE_FIXTURE(OnTier2, "arithmetic and reductions") {
  Tensor<float> y(handle, w.shape());
  fill(handle, y, 3);
  add(handle, w, y);
  expect(y, {4, 3, 5, 2});
  expect(elementwise(handle, y, w, {.op = Operator::max, .a_scale = 2, .b_scale = 9}), {9, 6, 18, 4});
  expect(elementwise(handle, y, {}, {.op = Operator::one_minus}), {-3, -2, -4, -1});
  expect(reduce(handle, x, {2}), {12, 15, 18});

  Tensor<std::int32_t> where(handle, {1, 1, 2, 1});
  expect(reduce(handle, w, {3}, {.op = Reducer::min, .indices = where}), {0, -1});
  CHECK(where.read() == std::vector{1, 1});
  CHECK_THROWS_WITH(reduce(handle, w, {3}, {.indices = where}), Contains("give indices"));
  CHECK_THROWS_WITH(reduce(handle, w, {2}, {.op = Reducer::min, .indices = where}), Contains("must be int32 1x1x1x2"));
}

TEST_CASE_FIXTURE(OnTier2, "batch normalisation") {
  const Tensor<float> batch = make({4, 1}, {1, 1, 5, 5}), scale = make({1, 1}, {3}), bias = make({1, 1}, {1});
  Tensor<float> mean(handle, {1, 1}), variance(handle, {1, 1}), saved(handle, {1, 1}), inverse(handle, {1, 1});
  const BatchNorm options{.epsilon = 0, .momentum = 0.75};
  expect(batch_norm(handle, batch, scale, bias, options, {mean, variance, saved, inverse}), {-2, -2, 4, 4});
  expect(mean, {2.25});
  expect(variance, {4});
  expect(inverse, {0.5});
  expect(batch_norm_inference(handle, batch, scale, bias, saved, variance, options), {-2, -2, 4, 4});

  const Tensor<float> dy = make({4, 1}, {4, 0, 0, 0});
  const auto [dx, dscale, dbias] = batch_norm_backward(handle, batch, scale, dy, options, {saved, inverse});
  expect(dx, {3, -3, 0, 0});
  expect(dscale, {-4});
  expect(dbias, {4});

  Reserve reserve;
  const BatchNorm fused{.epsilon = 0, .activation = {Function::clipped_relu, 3}};
  const Tensor<float> y = batch_norm(handle, batch, scale, bias, fused, {.residual = dy, .reserve = &reserve});
  expect(y, {2, 0, 3, 3});
  Tensor<float> dresidual(handle, {4, 1});
  batch_norm_backward(handle, batch, scale, batch, fused, {.y = y, .dresidual = dresidual, .reserve = &reserve});
  expect(dresidual, {1, 0, 0, 0});
  CHECK_THROWS_WITH(batch_norm(handle, batch, scale, batch), Contains("must be float 1x1"));
}

TEST_CASE_FIXTURE(OnTier2, "local normalisation") {
  const LocalNorm options{.window = 1, .a = 2, .b = 1, .k = 1};  // x / (1 + 2 x^2)
  const Tensor<float> two = make({1, 1, 1, 1}, {2}), one = make({1, 1, 1, 1}, {1});
  expect(lrn(handle, two, options), {2.0F / 9});
  expect(lrn_backward(handle, two, one, options), {-7.0F / 81});
  expect(divisive_norm(handle, two, one, options), {2.0F / 3});
  Tensor<float> dx(handle, two.shape()), dmeans(handle, two.shape());
  divisive_norm_backward(handle, two, one, one, dx, dmeans, options);
  expect(dx, {-5.0F / 9});
  expect(dmeans, {8.0F / 9});
}

TEST_CASE_FIXTURE(OnTier2, "dropout") {
  const Tensor<float> ones = make({64}, Floats(64, 1));
  Dropout masks(handle, 0.5, 7), same_seed(handle, 0.5, 7);
  Reserve mask;
  const Floats first = dropout(handle, ones, masks, mask).read();
  CHECK(dropout_backward(handle, ones, masks, mask).read() == first);
  CHECK(dropout(handle, ones, masks, mask).read() != first);
  CHECK(dropout(handle, ones, same_seed, mask).read() == first);
}

TEST_CASE_FIXTURE(OnTier2, "resampling") {
  const Tensor<float> grid = affine_grid(handle, make({1, 2, 3}, {-1, 0, 0, 0, 1, 0}), 2, 2);
  expect(sample(handle, x, grid), {3, 1, 9, 7});
  Tensor<float> dx(handle, x.shape()), dgrid(handle, grid.shape()), dtheta(handle, {1, 2, 3});
  sample_backward(handle, x, grid, w, dx, dgrid, {.deterministic = true});
  expect(dx, {0, 0, 1, 0, 0, 0, -1, 0, 2});
  CHECK(handle.last_rung() == "naive");
  affine_grid_backward(handle, grid, dtheta);
  expect(dtheta, {-4, 0, 0, 0, 4, 0});

  Tensor<float> small(handle, w.shape());
  const Tensor<float> wide = resize(handle, w, 2, 4, Interpolation::nearest);
  expect(wide, {1, 1, 0, 0, 2, 2, -1, -1});
  resize_backward(handle, wide, small, Interpolation::nearest);
  expect(small, {2, 0, 4, -2});
  expect(batch_to_space(handle, space_to_batch(handle, x, {3, 2}, 1), {1, 2}, 1), {1, 4, 3, 4, 10, 6, 7, 16, 9});
  expect(spread(handle, w, {1, 2}), {1, 0, 0, 2, 0, -1});
  spread_backward(handle, x, small, 2);
  expect(small, {1, 3, 7, 9});
}

TEST_CASE_FIXTURE(OnTier2, "a recurrent network") {
  const Recurrent net{.cell = RecurrentCell::relu, .inputs = 1, .hidden = 1, .bias = RecurrentBias::input};
  Floats weights(weight_count(handle, net));  // h = 2 x + 3 h + 1
  const View all(weights.data(), {3});
  gate_weights(handle, all, net, 0, 0).matrix(0, 0) = 2;
  gate_weights(handle, all, net, 0, 1).matrix(0, 0) = 3;
  gate_weights(handle, all, net, 0, 0).bias(0) = 1;
  CHECK(gate_weights(handle, all, net, 0, 1).bias.data() == nullptr);

  const Tensor<float> steps = make({2, 1, 1}, {1, 2}), one = make({1, 1, 1}, {1});
  Tensor<float> hy(handle, one.shape()), dhx(handle, one.shape()), dx(handle, steps.shape()), dw(handle, {3});
  Reserve reserve;
  expect(recurrent(handle, steps, all, net, {.lengths = std::array{1}}), {3, 0});
  expect(recurrent(handle, steps, all, net, {.hx = one, .hy = hy, .reserve = &reserve}), {6, 23});
  expect(hy, {23});
  recurrent_backward(handle, all, Tensor<float>(handle, steps.shape()), dx, dw, net, reserve, {.dhy = one, .dhx = dhx});
  expect(dx, {6, 2});
  expect(dhx, {9});
  expect(dw, {5, 9, 4});
  CHECK_THROWS_WITH(recurrent(handle, steps, x, net), Contains("must be float 3"));
}
