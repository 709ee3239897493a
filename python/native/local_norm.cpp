/// @file
/// Local response and divisive normalisation, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

/// The C interface has one descriptor for x, the means and dy, so all are made row-major.
Input read_like(Call& call, const Optional& given, const char* name, const Input& x) {
  return reshaped(call.read(given, name, x.shape, Need::row_major), name, x.shape);
}

nb::object call_lrn_backward(nb::handle x_given, nb::handle dy_given, unsigned window, double a, double b, double k) {
  Call call;
  const Array x = call.read(x_given, "x"), dy = call.read(dy_given, "dy", x.shape);
  require_rank(x.shape, "x", 2, CUDNN_DIM_MAX);
  const Result dx = call.result_for(x);
  call.run([&] { lrn_backward(call.handle(), x, dy, dx, {window, a, b, k}); });
  return dx.object;
}

nb::object call_divisive_norm(nb::handle x_given, const Optional& means_given, unsigned window, double a, double b,
                              double k) {
  Call call;
  Input x = call.read(x_given, "x", Need::row_major);
  x = reshaped(x, "x", x.shape);
  const Input means = read_like(call, means_given, "means", x);
  const Result y = call.result(x.type, x.shape);
  call.run([&] { divisive_norm(call.handle(), x, means, y, {window, a, b, k}); });
  return y.object;
}

const Bindings local_norm_bindings([](nb::module_& module) {
  module.def("lrn", [](nb::handle x_given, unsigned window, double a, double b, double k) {
    Call call;
    const Array x = call.read(x_given, "x");
    require_rank(x.shape, "x", 2, CUDNN_DIM_MAX);
    const Result y = call.result_for(x);
    call.run([&] { lrn(call.handle(), x, y, {window, a, b, k}); });
    return y.object;
  });

  module.def("lrn_backward", &call_lrn_backward);
  module.def("divisive_norm", &call_divisive_norm);

  module.def("divisive_norm_backward", [](nb::handle x_given, const Optional& means_given, nb::handle dy_given,
                                          unsigned window, double a, double b, double k) {
    Call call;
    Input x = call.read(x_given, "x", Need::row_major);
    x = reshaped(x, "x", x.shape);
    const Input means = read_like(call, means_given, "means", x), dy = read_like(call, dy_given, "dy", x);
    const Result dx = call.result(x.type, x.shape), dmeans = means ? call.result(x.type, x.shape) : Result{};
    call.run([&] { divisive_norm_backward(call.handle(), x, means, dy, dx, dmeans, {window, a, b, k}); });
    return nb::make_tuple(dx.object, dmeans.object);
  });
});

}  // namespace
}  // namespace tierdnn::python
