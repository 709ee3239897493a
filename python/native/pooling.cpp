/// @file
/// Pooling, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

Pooling pooling_options(std::string_view mode, nb::handle window, nb::handle pad, const Optional& stride) {
  constexpr std::array modes{PoolingMode::max, PoolingMode::mean, PoolingMode::mean_padded};
  return {modes[choose("mode", mode, {"max", "mean", "mean_padded"})], per_axis(window, "window"), per_axis(pad, "pad"),
          per_axis(stride.value_or(window), "stride")};
}

/// With `ceil`, a last window may overhang, so long as it starts before the image ends.
Shape pooled_shape(const Shape& x, const Pooling& options, bool ceil) {
  require_rank(x, "x", 3, 5);
  const int axes = x.rank() - 2;
  const Shape pad = options.pad.for_axes(axes, "pad"), stride = options.stride.for_axes(axes, "stride");
  return shape_from(x, 2, [&](Shape images) {
    for (int axis = 0; ceil && axis < axes; ++axis) {
      images[axis + 2] += std::clamp(stride[axis], 1, INT_MAX - images[axis + 2]) - 1;
    }
    Shape y = pooling_shape(images, options);
    for (int axis = 0; ceil && axis < axes; ++axis) {
      if (std::int64_t{y[axis + 2] - 1} * stride[axis] - pad[axis] >= x[axis + 2]) --y[axis + 2];
    }
    return y;
  });
}

const Bindings pooling_bindings([](nb::module_& module) {
  module.def("pooling", [](nb::handle x_given, std::string_view mode, nb::handle window, nb::handle pad,
                           const Optional& stride, bool ceil) {
    Call call;
    const Pooling options = pooling_options(mode, window, pad, stride);
    const Array x = call.read(x_given, "x");
    const Result y = call.result_for(x, pooled_shape(x.shape, options, ceil));
    call.run([&] { pooling(call.handle(), x, y, options); });
    return y.object;
  });

  module.def("pooling_backward", [](nb::handle x_given, nb::handle dy_given, std::string_view mode, nb::handle window,
                                    nb::handle pad, const Optional& stride, bool ceil) {
    Call call;
    const Pooling options = pooling_options(mode, window, pad, stride);
    const Array x = call.read(x_given, "x"), dy = call.read(dy_given, "dy", pooled_shape(x.shape, options, ceil));
    const Result dx = call.result_for(x);
    call.run([&] { pooling_backward(call.handle(), x, dy, dx, options); });
    return dx.object;
  });
});

}  // namespace
}  // namespace tierdnn::python
