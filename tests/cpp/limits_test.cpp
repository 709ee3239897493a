/// @file
/// Sizes that overflow, memory that runs out, and objects that come and go.
#include <climits>

#include <doctest/doctest.h>
#include <malloc.h>
#include <tierdnn/tierdnn.hpp>

using namespace tierdnn;
using doctest::Contains;

namespace {

void create_and_destroy_everything() {
  const Handle handle(1);
  const Tensor<float> x(handle, {2, 1, 3}, {.place = Place::host});
  handle.workspace(100);
  const FilterDescriptor filters(x);
  const ConvolutionDescriptor convolution(Convolution{});
  const PoolingDescriptor pooling(Pooling{});
  const ActivationDescriptor activation(Activation{});
  const ElementwiseDescriptor elementwise(Elementwise{});
  const ReductionDescriptor reduction(Reduction{});
  const LocalNormDescriptor local_norm(LocalNorm{});
  const SamplerDescriptor sampler(CUDNN_DATA_FLOAT, {1, 1, 2, 2});
  const Dropout dropout(handle, 0.5);
  const RecurrentDescriptor network({.inputs = 3, .hidden = 2});
  const SequenceDescriptor sequences(x, false, std::array{1});
}

}  // namespace

TEST_CASE("sizes that overflow are refused before any memory is touched") {
  const Handle handle;
  float cell = 0;
  const auto repeated = [&](const Shape& shape) { return View(&cell, shape, Strides{0, 0, 0, 0}); };
  CHECK_THROWS_WITH(TensorDescriptor(CUDNN_DATA_FLOAT, {65536, 65536, 65536, 65536}), Contains("2^56"));
  CHECK_THROWS_WITH(TensorDescriptor(View(&cell, {INT_MAX}, Strides{INT_MAX})), Contains("2^56"));
  CHECK_THROWS_AS(convolution_shape({1, 1, 8, 8}, {1, 1, 3, 3}, {.pad = INT_MAX}), Error);
  CHECK_THROWS_AS(convolution_shape({1, 1, 8, 8}, {1, 1, 3, 3}, {.dilation = INT_MAX}), Error);
  CHECK_THROWS_AS(pooling_shape({1, 1, INT_MAX, 1}, {.pad = 1}), Error);
  CHECK_THROWS_AS(spread(handle, repeated({1, 1, 65536, 2}), 65536), Error);
  CHECK_THROWS_AS(space_to_batch(handle, repeated({65536, 1, 65536, 2}), 1, 1), Error);
  CHECK_THROWS_AS(weight_count(handle, {.inputs = INT_MAX, .hidden = INT_MAX, .layers = INT_MAX}), Error);
  CHECK_THROWS_WITH(Memory(handle, SIZE_MAX), Contains("no memory holds"));
}

TEST_CASE("running out of memory gives a status, and the handle still works") {
  const TensorDescriptor huge(CUDNN_DATA_FLOAT, {65536, 1, 65536, 65536});
  const FilterDescriptor w(CUDNN_DATA_FLOAT, {1, 1, 1, 1});
  for (const int tier : {0, 1, 2}) {
    const Handle handle(tier);
    void* memory = nullptr;
    CHECK(tierdnnMalloc(handle, &memory, huge.bytes()) == CUDNN_STATUS_ALLOC_FAILED);
    CHECK_THROWS_WITH(handle.workspace(huge.bytes()), Contains("out of memory"));
    cudnnConvolutionFwdAlgoPerf_t best{};
    CHECK(cudnnFindConvolutionForwardAlgorithm(handle, huge, w, ConvolutionDescriptor(Convolution{}), huge, 1, nullptr,
                                               &best) == CUDNN_STATUS_ALLOC_FAILED);
    const Tensor<float> three(handle, {1, 1, 1, 1}, {3});
    CHECK(convolution(handle, three, three).read() == std::vector{9.0F});
  }
}

TEST_CASE("memory is freed once") {
  const Handle handle(0);
  void* memory = nullptr;
  check(tierdnnMalloc(handle, &memory, 4));
  CHECK(tierdnnFree(handle, memory) == CUDNN_STATUS_SUCCESS);
  CHECK(tierdnnFree(handle, memory) == CUDNN_STATUS_BAD_PARAM);
}

TEST_CASE("ten thousand cycles of creating and destroying leak nothing") {
  const auto bytes_in_use = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  constexpr std::size_t cycles = 10000;
  for (int cycle = 0; cycle < 100; ++cycle)
    create_and_destroy_everything();  // Loads a module, and fills malloc's caches.
  const std::size_t before = bytes_in_use();
  for (std::size_t cycle = 0; cycle < cycles; ++cycle) create_and_destroy_everything();
  CHECK(bytes_in_use() < before + cycles);  // The smallest allocation takes 32 bytes.
}
