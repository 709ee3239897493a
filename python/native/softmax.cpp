/// @file
/// Softmax along any axis, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

/// The same elements, with `axis` where the library expects the channels.
template <class X>
X with_channels_from(X x, int axis) {
  if (x.shape.rank() == 1) {
    static_cast<Input&>(x) = with_leading_axes(x, 2);
    return x;
  }
  for (const int step = axis > 1 ? -1 : 1; axis != 1; axis += step) {
    std::swap(x.shape[axis], x.shape[axis + step]);
    std::swap(x.strides[axis], x.strides[axis + step]);
  }
  return x;
}

Softmax softmax_options(bool log) { return {log ? SoftmaxKind::log : SoftmaxKind::accurate}; }

const Bindings softmax_bindings([](nb::module_& module) {
  module.def("softmax", [](nb::handle x_given, int axis_given, bool log) {
    Call call;
    const Array x = call.read(x_given, "x");
    const Result y = call.result_for(x);
    const int axis = axis_of(axis_given, x.shape);
    call.run([&] {
      softmax(call.handle(), with_channels_from<Input>(x, axis), with_channels_from<Output>(y, axis),
              softmax_options(log));
    });
    return y.object;
  });

  module.def("softmax_backward", [](nb::handle y_given, nb::handle dy_given, int axis_given, bool log) {
    Call call;
    const Array y = call.read(y_given, "y"), dy = call.read(dy_given, "dy", y.shape);
    const Result dx = call.result_for(y);
    const int axis = axis_of(axis_given, y.shape);
    call.run([&] {
      softmax_backward(call.handle(), with_channels_from<Input>(y, axis), with_channels_from<Input>(dy, axis),
                       with_channels_from<Output>(dx, axis), softmax_options(log));
    });
    return dx.object;
  });
});

}  // namespace
}  // namespace tierdnn::python
