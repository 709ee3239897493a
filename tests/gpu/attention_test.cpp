/// @file
/// What only a GPU has the memory or the means to try of attention.
#include <cmath>

#include <tierdnn/attention.hpp>

#include "tests/gpu/stream.hpp"
#include "tools/problems/values.hpp"

using namespace tierdnn::tests;
using tierdnn::BFloat16, tierdnn::Shape, tierdnn::View;

namespace {

using BFloats = tierdnn::Tensor<BFloat16>;

BFloats seeded_tensor(const Handle& handle, const std::string& name, const Shape& shape) {
  const Values values = seeded_values(name, static_cast<std::int64_t>(count_of(shape)), "normal");
  return tierdnn::convert<BFloat16>(handle, tierdnn::Tensor<double>(handle, shape, values));
}

Values values_of(const Handle& handle, const tierdnn::Input& x) { return tierdnn::convert<double>(handle, x).read(); }

/// Calls `run(whether it is a backward rung)` with each rung of attention forced.
void with_each_attention_rung(const Handle& handle, const std::function<void(bool)>& run) {
  for (const tierdnnRung_t& rung : handle.rungs()) {
    if (rung.tier == 0 || !std::string(rung.operation).starts_with("attention")) continue;
    INFO(std::string(rung.operation), " on ", std::string(rung.name));
    handle.set_tier(rung.tier);
    handle.set_rung(rung.name);
    run(rung.operation == std::string("attention_backward"));
  }
}

}  // namespace

TEST_CASE("attention: offsets pass 2^31") {
  const OnTier handle(2), plain(1);
  const Shape shape{3, 2, 48, 64};
  BFloats arena(handle, {3, 5, 1 << 28}, tierdnn::Storage{.zeroed = false});
  const BFloats q = seeded_tensor(plain, "q", shape), k = seeded_tensor(plain, "k", shape),
                v = seeded_tensor(plain, "v", shape), dy = seeded_tensor(plain, "dy", shape);
  BFloats y(plain, shape), dq(plain, shape), dk(plain, shape), dv(plain, shape);
  tierdnn::Tensor<float> lse(plain, {3, 2, 48});
  tierdnn::attention(plain, q, k, v, y, lse);
  tierdnn::attention_backward(plain, q, k, v, y, lse, dy, {dq, dk, dv});

  // First the sequences lie far apart, and then the tokens. The eight tensors take turns within a token.
  for (const tierdnn::Strides& strides :
       {tierdnn::Strides{5 << 28, 64, 1024, 1}, tierdnn::Strides{1024, 64, 1 << 26, 1}}) {
    const auto far = [&](int place) {
      return View<BFloat16>(arena.data() + std::ptrdiff_t{128} * place, shape, strides);
    };
    const auto check_far = [&](int place, const BFloats& expected) {
      CHECK(difference(values_of(plain, far(place)), values_of(plain, expected)).error <= 0x1p-5);
    };
    with_each_attention_rung(handle, [&](bool backward) {
      int place = 0;
      for (const BFloats* input : {&q, &k, &v, &dy}) tierdnn::copy(plain, *input, far(place++));
      for (; place < 8; ++place) tierdnn::copy(plain, backward && place == 4 ? y : q, far(place));
      if (backward) {
        tierdnn::attention_backward(handle, far(0), far(1), far(2), far(4), lse, far(3), {far(5), far(6), far(7)});
        check_far(5, dq), check_far(6, dk), check_far(7, dv);
      } else {
        tierdnn::attention(handle, far(0), far(1), far(2), far(4), {});
        check_far(4, y);
      }
    });
  }
}

TEST_CASE("attention: ten times the usual length runs in little more memory than its tensors") {
  const OnTier handle(2);
  const int tokens = 81920;
  const Shape shape{1, 4, tokens, 64};  // The scores would take 107 GB in float.
  const BFloats zeros(handle, shape);
  BFloats ones(handle, shape), y(handle, shape), dq(handle, shape), dk(handle, shape), dv(handle, shape);
  const tierdnn::Tensor<float> one(handle, {1}, {1});
  tierdnn::copy(handle, View<const float>(one.data(), shape, tierdnn::Strides{0, 0, 0, 0}), ones);
  tierdnn::Tensor<float> lse(handle, {1, 4, tokens});
  const auto free_now = [] {
    std::size_t free = 0, total = 0;
    REQUIRE(cudaMemGetInfo(&free, &total) == cudaSuccess);
    return free;
  };

  const std::size_t before = free_now();
  for (const bool deterministic : {false, true}) {
    const tierdnn::Attention options{.deterministic = deterministic};
    tierdnn::attention(handle, zeros, ones, ones, y, lse, options);
    tierdnn::attention_backward(handle, zeros, ones, ones, y, lse, ones, {dq, dk, dv}, options);
    CHECK(lse.read().back() == doctest::Approx(std::log(tokens)));
    for (const BFloats* result : {&y, &dv}) {
      const Values last = values_of(handle, result->view().slice(2, tokens - 200, tokens));
      CHECK(difference(last, Values(last.size(), 1)).error <= 0x1p-7);
    }
  }
  CHECK(free_now() + 8 * y.size() * sizeof(BFloat16) > before);
}

TEST_CASE("attention: a captured graph reads the lengths and dropout's offset when it runs") {
  const OnTier handle(2);
  const Stream stream(handle);
  for (const std::string& problem :
       expand("attention type=half key_lengths=600 keys=600 {q=1,4,1,64|q=1,2,200,64 dropout=0.2 "
              "|q=1,2,200,64 dropout=0.2 backward=1}")) {
    INFO(problem);
    with_each_attention_rung(handle, [&](bool backward) {
      if (backward != problem.ends_with("backward=1")) return;
      Trial captured(problem, handle), direct(problem, handle);
      const Graph graph = stream.capture(captured.work().ways[0]);
      const Results before = direct.run();
      for (Trial* trial : {&captured, &direct}) {
        trial->buffer("key_lengths").write({333});
        if (trial->line.has("dropout")) trial->buffer("offset").write({8, 0});
      }
      stream.replay(graph);
      for (const auto& [name, values] : direct.run()) {
        CHECK(difference(captured.buffer(name).read(), values).error <= 0x1p-10);
        CHECK(difference(before.at(name), values).error > 0x1p-5);
      }
    });
  }
}
