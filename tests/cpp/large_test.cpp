/// @file
/// Tensors of more than 2^31 elements, and the GPU's memory.
#include <cstdio>
#include <cstdlib>
#include <functional>

#include <cuda_runtime_api.h>
#include <doctest/doctest.h>
#include <tierdnn/tierdnn.hpp>

using namespace tierdnn;

namespace {

std::size_t free_bytes() {
  std::size_t bytes = 0, total = 0;
  REQUIRE(cudaMemGetInfo(&bytes, &total) == cudaSuccess);
  return bytes;
}

/// Small whole numbers, whose sums are exact, with a period that no size shares.
Tensor<Half> pattern(const Handle& handle, const Shape& shape, Layout layout = Layout::nchw) {
  std::vector<float> values(count_of(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 7) - 3;
  return convert<Half>(handle, View(values.data(), shape), {.layout = layout});
}

}  // namespace

TEST_CASE("a tensor of more than 2^31 elements is right at both ends") {
  const Handle handle(2);
  const int images = 16400;
  const Shape shape{images, 16, 128, 64}, one_image{1, 16, 128, 64};
  REQUIRE(count_of(shape) - count_of(one_image) > std::size_t{1} << 31);
  if (free_bytes() < std::size_t{11} << 30) {
    std::puts("skipped: this needs 11 GiB of GPU memory");
    std::exit(77);  // CTest's mark for a skip. These cases have a process to themselves.
  }

  for (const Layout layout : {Layout::nchw, Layout::nhwc}) {
    Tensor<Half> x(handle, shape, {.layout = layout}), y(handle, shape, {.layout = layout});
    add(handle, pattern(handle, one_image), x);
    add(handle, pattern(handle, {images, 1, 1, 1}), x);
    const Tensor<Half> w = pattern(handle, {16, 16, 1, 1}, layout);
    const Tensor<float> ones(handle, per_channel(shape), std::vector<float>(16, 1));
    const Convolution options{.workspace_limit = 1 << 30};

    using Step = std::function<void(Input, Output)>;
    const std::vector<std::pair<std::string, Step>> steps{
        {"add", [&](Input in, Output out) { add(handle, in, out, {2, 0}); }},
        {"activation", [&](Input in, Output out) { activation(handle, in, out, {Function::relu}); }},
        {"pooling",
         [&](Input in, Output out) { pooling(handle, in, out, {.window = {1, 3}, .pad = {0, 1}, .stride = 1}); }},
        {"batch norm",
         [&](Input in, Output out) { batch_norm_inference(handle, in, ones, ones, ones, ones, out, {.epsilon = 3}); }},
        {"convolution", [&](Input in, Output out) { convolution(handle, in, w, out, options); }},
        {"its gradient", [&](Input in, Output out) { convolution_backward_data(handle, w, in, out, options); }}};

    for (const int tier : {1, 2}) {
      for (const auto& [name, step] : steps) {
        handle.set_tier(tier);
        for (const int n : {0, images - 1}) fill(handle, y.view().slice(0, n, n + 1), NAN);
        step(x, y);
        INFO(name, " on ", handle.last_rung());
        handle.set_tier(0);
        for (const int n : {0, images - 1}) {
          Tensor<Half> image = pattern(handle, one_image), expected(handle, one_image);
          add(handle, pattern(handle, {images, 1, 1, 1}).view().slice(0, n, n + 1), image);
          step(image, expected);
          CHECK(convert<float>(handle, y.view().slice(0, n, n + 1)).read() == convert<float>(handle, expected).read());
        }
      }
    }
    handle.set_tier(2);
  }
}

TEST_CASE("a tensor of more than 2^31 elements may be sliced for layer norm and the CTC loss") {
  constexpr int rows = 3, width = 4096;
  const Handle handle(2);
  if (free_bytes() < std::size_t{7} << 30) {
    std::puts("skipped: this needs 7 GiB of GPU memory");
    std::exit(77);
  }
  Tensor<Half> memory(handle, {rows, 1, 1'100'000'000}, {.zeroed = false});
  const View<Half> far_x = memory.view().slice(2, 0, width), far_y = memory.view().slice(2, width, 2 * width);
  const Tensor<Half> x = pattern(handle, far_x.shape());
  copy(handle, x, far_x);
  Tensor<float> mean(handle, {rows, 1, 1}), inverse_std(handle, mean.shape()), cost(handle, {1});
  const Tensor<std::int32_t> label(handle, {1, 1}, {5}), one(handle, {1}, {1}), frames(handle, {1}, {rows});

  using Step = std::function<void(Input, Output)>;
  const std::vector<std::pair<std::vector<const char*>, Step>> steps{
      {{"team", "on_chip", "shared_row", "split"},
       [&](Input in, Output out) { layer_norm(handle, in, {}, {}, out, {}, {mean, inverse_std}); }},
      {{"two_pass", "fused", "shared_sums"},
       [&](Input in, Output out) { layer_norm_backward(handle, in, {}, {mean, inverse_std}, in, out); }},
      {{"thread_per_state", "on_chip"},
       [&](Input in, Output out) { ctc_loss(handle, in, label, one, frames, cost, out); }}};
  for (const auto& [rungs, step] : steps) {
    for (const char* rung : rungs) {
      Tensor<Half> y(handle, x.shape());
      fill(handle, far_y, NAN);
      handle.set_rung(rung);
      step(x, y);
      step(far_x, far_y);
      CHECK(handle.last_rung() == rung);
      CHECK(convert<float>(handle, far_y).read() == convert<float>(handle, y).read());
    }
  }
}

TEST_CASE("handles give their GPU memory back") {
  const auto cycle = [] { Handle(2).workspace(1 << 20); };
  cycle();
  const std::size_t before = free_bytes();
  for (int i = 0; i < 100; ++i) cycle();
  CHECK(free_bytes() + (50 << 20) > before);
}
