/// @file
/// Dropout, for Python.
#include "python/native/dropout.hpp"

namespace tierdnn::python {

Dropout masks_of(Call& call, float rate, const Optional& seed) {
  const Handle& handle = call.handle();
  cudnnDropoutDescriptor_t raw = nullptr;
  check(cudnnCreateDropoutDescriptor(&raw));
  Dropout masks(adopt, raw, handle);
  std::size_t bytes = 0;
  check(cudnnDropoutGetStatesSize(handle, &bytes));
  if (!seed) {
    check(cudnnRestoreDropoutDescriptor(masks, handle, rate, call.scratch(bytes), bytes, 0));
  } else if (nb::hasattr(*seed, "__dlpack__")) {
    const std::span<std::byte> states = call.raw_bytes(*seed, "seed");
    if (states.size() != bytes) detail::refuse("seed is an array, but not of two int64");
    check(cudnnRestoreDropoutDescriptor(masks, handle, rate, states.data(), bytes, 0));
  } else {
    unsigned long long number = 0;
    if (!nb::try_cast(*seed, number)) detail::refuse("seed must be a whole number from 0 to 2^64, or an array");
    check(cudnnSetDropoutDescriptor(masks, handle, rate, call.scratch(bytes), bytes, number));
  }
  return masks;
}

namespace {

Shape mask_shape(const Input& x) {
  const std::size_t bytes = (count_of(x.shape) + 7) / 8;
  if (bytes > INT_MAX) detail::refuse("the mask would be " + std::to_string(bytes) + " bytes, past the limit of 2^31");
  return {static_cast<int>(bytes)};
}

const Bindings dropout_bindings([](nb::module_& module) {
  module.def("dropout", [](nb::handle x_given, float rate, nb::handle seed) {
    Call call;
    const Array x = call.read(x_given, "x");
    Dropout masks = masks_of(call, rate, seed);
    const Result y = call.result_for(x), mask = call.result(CUDNN_DATA_UINT8, mask_shape(x));
    Reserve reserve(borrow, mask.writable(), mask.shape[0]);
    call.run([&] { dropout(call.handle(), x, y, masks, reserve); });
    return nb::make_tuple(y.object, mask.object);
  });

  module.def("dropout_backward", [](nb::handle dy_given, nb::handle mask_given, float rate) {
    Call call;
    const Array dy = call.read(dy_given, "dy"), mask = call.read(mask_given, "mask", Need::row_major);
    detail::require_packed(mask, "mask", CUDNN_DATA_UINT8, mask_shape(dy));
    const Dropout masks = masks_of(call, rate, {});
    const Result dx = call.result_for(dy);
    const Reserve reserve(borrow, const_cast<void*>(mask.data), mask.shape[0]);
    call.run([&] { dropout_backward(call.handle(), dy, dx, masks, reserve); });
    return dx.object;
  });
});

}  // namespace
}  // namespace tierdnn::python
