/// @file
/// The C++ interface's handles, descriptors, tensors and views.
#include <sstream>

#include <doctest/doctest.h>
#include <tierdnn/tierdnn.hpp>

using namespace tierdnn;
using doctest::Contains;
using Floats = std::vector<float>;

namespace {

template <class Object>
std::string printed(const Object& object) {
  std::ostringstream out;
  out << object;
  return out.str();
}

static_assert(data_type_of<const double> == CUDNN_DATA_DOUBLE && data_type_of<BFloat16> == CUDNN_DATA_BFLOAT16);
static_assert(std::is_convertible_v<Tensor<float>&, Output> && std::is_convertible_v<const View<float>&, Output>);
static_assert(!std::is_convertible_v<const Tensor<float>&, Output> &&
              !std::is_convertible_v<View<const float>, Output>);
static_assert(!std::is_copy_constructible_v<Tensor<float>> && std::is_nothrow_move_assignable_v<Tensor<float>>);

}  // namespace

TEST_CASE("a handle can be shared, borrowed, released and adopted") {
  Handle first(1);
  const Handle shared = first.share(), borrowed(borrow, first);
  shared.set_tier(0);
  CHECK(printed(first) == "tier 0 on the CPU");
  CHECK(borrowed.tier() == 0);

  const Handle adopted(adopt, first.release());
  CHECK(printed(first) == "no handle");
  CHECK(adopted.get() == shared.get());
  CHECK_THROWS_WITH(first.tier(), Contains("handle is null"));
  CHECK(version() == tierdnnGetVersion());
}

TEST_CASE("a tensor keeps its handle alive") {
  const Tensor<float> x(Handle(1), {2}, {3, 4});
  CHECK(printed(x) == "float 2 [3 4]");
}

TEST_CASE("a scoped tier is put back, also by an exception") {
  const Handle handle(0);
  try {
    const ScopedTier scope(handle, 2);
    CHECK(handle.tier() == 2);
    handle.set_tier(3);
    FAIL("tier 3 was accepted");
  } catch (const Error& error) {
    CHECK(error.status() == CUDNN_STATUS_BAD_PARAM);
    CHECK(error.what() == std::string("tierdnnSetTier: tier is 3, but must be 0, 1 or 2"));
  }
  CHECK(handle.tier() == 0);
}

TEST_CASE("the workspace is kept, and grows") {
  const Handle handle(2);
  void* first = handle.workspace(1000);
  CHECK(handle.share().workspace(10) == first);
  CHECK(handle.workspace(1001) != first);
  CHECK(handle.workspace(0) == nullptr);
}

TEST_CASE("descriptors print what the library holds") {
  const Handle handle;
  CHECK(printed(TensorDescriptor()) == "unset");
  CHECK(printed(FilterDescriptor()) == "unset");
  CHECK(printed(ConvolutionDescriptor()) == "unset");
  CHECK(printed(PoolingDescriptor()) == "unset");
  CHECK(printed(TensorDescriptor(CUDNN_DATA_HALF, {2, 3, 4}, Layout::nhwc)) == "half 2x3x4, strides 12,1,3");
  CHECK(printed(FilterDescriptor(CUDNN_DATA_FLOAT, {8, 3, 5, 5})) == "float 8x3x5x5 nchw");
  CHECK(printed(ConvolutionDescriptor({.pad = {1, 2}, .stride = 2, .groups = 4})) ==
        "cross-correlation, pad 1x2, stride 2x2, dilation 1x1, groups 4");
  CHECK(printed(PoolingDescriptor({.window = 3}, 1)) == "max of 3, pad 0, stride 3, propagating NaN");
  CHECK(printed(ActivationDescriptor({Function::swish, 2, false})) == "swish, coefficient 2");
  CHECK(printed(ElementwiseDescriptor({.op = Operator::min})) == "min, propagating NaN");
  CHECK(printed(ReductionDescriptor({Reducer::norm2, false})) == "norm2");
  CHECK(printed(LocalNormDescriptor({.window = 3})) == "window 3, a 0.0001, b 0.75, k 2");
  CHECK(printed(RecurrentDescriptor({.inputs = 3, .hidden = 5})) == "lstm, inputs 3, hidden 5, layers 1");
  CHECK(printed(SequenceDescriptor(Tensor<float>(handle, {4, 2, 3}))) == "float, steps 4, batch 2, size 3");
  CHECK(printed(Dropout(handle, 0.25)) == "dropout of 0.25");
}

TEST_CASE("a descriptor can be released and adopted") {
  TensorDescriptor first(CUDNN_DATA_DOUBLE, {3, 2}), second;
  second = TensorDescriptor(adopt, first.release());
  CHECK(first.get() == nullptr);
  CHECK(second.bytes() == 48);
}

TEST_CASE("a tensor reads and writes in row-major order, whatever its layout and place") {
  const Handle handle(1);
  Tensor<float> x(handle, {1, 2, 3}, {1, 2, 3, 4, 5, 6}, {.layout = Layout::nhwc, .place = Place::host});
  CHECK(Floats(x.data(), x.data() + 6) == Floats{1, 4, 2, 5, 3, 6});
  CHECK((x.is_contiguous(Layout::nhwc) && !x.is_contiguous() && !x.on_gpu()));

  const Tensor<Half> y = convert<Half>(handle, x);
  CHECK(y.on_gpu() == handle.uses_gpu());
  CHECK(y.read()[1].bits == 0x4000);
  CHECK(printed(y) == "half 1x2x3 [1 2 3 4 5 6]");
  CHECK(Tensor<std::int8_t>(handle, {5}).read() == std::vector<std::int8_t>(5));
  CHECK(activation(handle, x, {}).strides() == x.strides());

  CHECK_THROWS_WITH(x.write(Floats(5)), "a tensor of 1x2x3 cannot take 5 values");
  CHECK_THROWS_WITH(Tensor<float>(handle, {2, 0}), Contains("each must be at least 1"));
  CHECK_THROWS_WITH(Tensor<float>(handle, {1 << 30, 1 << 30, 1 << 30}), Contains("more than 2^56 elements"));
  handle.set_device(TIERDNN_DEVICE_EMULATOR);
  CHECK_THROWS_WITH(Tensor<float>(handle, {1}, {.place = Place::gpu}), Contains("the device is CPU emulator"));
}

TEST_CASE("views slice, transpose and reshape without copying") {
  const Handle handle;
  Floats cells{1, 2, 3, 4, 5, 6};
  const View all(cells.data(), {2, 3});
  const View part = all.slice(1, 1, 3).transpose(0, 1);
  CHECK(printed(part) == "float 2x2, strides 1,3");
  CHECK((part(0, 1) == 5 && all.reshape({3, 2})(2, 0) == 5));
  CHECK((all.slice(0, 1, 2).is_contiguous() && !part.is_contiguous()));
  scale(handle, part, 10);
  CHECK(cells == Floats{1, 20, 30, 4, 50, 60});

  CHECK_THROWS_WITH(all(2, 0), "the index 2,0 is not in a tensor of 2x3");
  CHECK_THROWS_WITH(all.slice(1, 2, 4), "the slice from 2 to 4 is not in axis 1 of 2x3");
  CHECK_THROWS_WITH(all.transpose(0, 2), "there is no axis 2 at rank 2");
  CHECK_THROWS_WITH(part.reshape({4}), Contains("cannot be reshaped"));
}
