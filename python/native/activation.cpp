/// @file
/// Activation, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

nb::object call_activation_backward(nb::handle x_given, nb::handle y_given, nb::handle dy_given, nb::handle function) {
  Call call;
  const Activation f = activation_of(function);
  const Array x = call.read(x_given, "x");
  const Array y = call.read(y_given, "y", x.shape), dy = call.read(dy_given, "dy", x.shape);
  const Result dx = call.result_for(x);
  call.run([&] { activation_backward(call.handle(), x, y, dy, dx, f); });
  return dx.object;
}

// [binding]
const Bindings activation_bindings([](nb::module_& module) {
  module.def("activation", [](nb::handle x_given, nb::handle function) {
    Call call;
    const Activation f = activation_of(function);
    const Array x = call.read(x_given, "x");
    const Result y = call.result_for(x);
    call.run([&] { activation(call.handle(), x, y, f); });
    return y.object;
  });
  // [binding]

  module.def("activation_backward", &call_activation_backward);
});

}  // namespace
}  // namespace tierdnn::python
