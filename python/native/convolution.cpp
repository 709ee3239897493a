/// @file
/// Convolution, for Python.
#include "python/native/epilogue.hpp"

namespace tierdnn::python {
namespace {

/// From the tuple that _convolution.py makes.
Convolution convolution_options(const nb::tuple& given) {
  Convolution options{per_axis(given[0], "pad"), per_axis(given[1], "stride"), per_axis(given[2], "dilation"),
                      numbers_of(given[3], "groups", 1)[0]};
  options.flip = is_true(given[4]);
  options.allow_tf32 = is_true(given[5]);
  if (!given[6].is_none()) options.pad_end = per_axis(given[6], "pad_end");
  return options;
}

Shape convolved_shape(const Shape& x, const Shape& w, const Convolution& options) {
  require_rank(x, "x", 3, 5);
  require_rank(w, "w", x.rank(), x.rank());
  return shape_from(x, 1, [&](const Shape& images) { return convolution_shape(images, w, options); });
}

nb::object convolve(nb::handle x_given, nb::handle w_given, const Optional& bias_given, const nb::list& steps,
                    const std::optional<std::string_view>& dtype, const nb::tuple& given) {
  Call call;
  const Convolution options = convolution_options(given);
  const Array x = call.read(x_given, "x"), w = call.read(w_given, "w", Need::either_order);
  const Shape shape = convolved_shape(x.shape, w.shape, options);
  const Epilogue epilogue{.bias = reshaped(call.read(bias_given, "bias", Need::row_major), "bias", per_channel(shape)),
                          .then = steps_of(call, steps, shape)};
  const Result y = call.result(type_named(dtype, w.type == CUDNN_DATA_INT8 ? w.type : x.type), shape,
                               has_channels_last(x) ? Layout::nhwc : Layout::nchw);
  const bool fused = epilogue.bias || !epilogue.then.empty() || (y.type != x.type && w.type != CUDNN_DATA_INT8);
  call.run([&] {
    fused ? fused_convolution(call.handle(), x, w, y, epilogue, options) : convolution(call.handle(), x, w, y, options);
  });
  return y.object;
}

nb::object call_convolution_backward_data(nb::handle w_given, nb::handle dy_given, nb::handle x_shape,
                                          const nb::tuple& given) {
  Call call;
  const Convolution options = convolution_options(given);
  const Array dy = call.read(dy_given, "dy"), w = call.read(w_given, "w", Need::either_order);
  const Shape shape = numbers_of(x_shape, "x_shape");
  detail::require_shape(dy, "dy", convolved_shape(shape, w.shape, options));
  const Result dx = call.result_for(dy, shape);
  call.run([&] { convolution_backward_data(call.handle(), w, dy, dx, options); });
  return dx.object;
}

nb::object call_convolution_backward_filter(nb::handle x_given, nb::handle dy_given, nb::handle w_shape,
                                            const nb::tuple& given) {
  Call call;
  const Convolution options = convolution_options(given);
  const Array x = call.read(x_given, "x");
  const Shape shape = numbers_of(w_shape, "w_shape");
  const Array dy = call.read(dy_given, "dy", convolved_shape(x.shape, shape, options));
  const Result dw = call.result_for(x, shape);
  call.run([&] { convolution_backward_filter(call.handle(), x, dy, dw, options); });
  return dw.object;
}

const Bindings convolution_bindings([](nb::module_& module) {
  module.def("convolution", &convolve);
  module.def("convolution_backward_data", &call_convolution_backward_data);
  module.def("convolution_backward_filter", &call_convolution_backward_filter);

  module.def("convolution_backward_bias", [](nb::handle dy_given) {
    Call call;
    const Array dy = call.read(dy_given, "dy");
    require_rank(dy.shape, "dy", 2, 5);
    const Result db = call.result(dy.type, {dy.shape[1]});
    const Output channels = reshaped<Output>(db, "db", per_channel(dy.shape));
    call.run([&] { convolution_backward_bias(call.handle(), dy, channels); });
    return db.object;
  });

  module.def("im2col", [](nb::handle x_given, nb::handle window, const nb::tuple& given) {
    Call call;
    const Convolution options = convolution_options(given);
    const Array x = call.read(x_given, "x");
    require_rank(x.shape, "x", 3, 5);
    Shape w{1, x.shape[1]}, images = x.shape;
    for (const int size : numbers_of(window, "window", x.shape.rank() - 2)) w.push_back(size);
    images[0] = std::max(images[0], 1);
    const Shape shape = im2col_shape(images, w, options);
    const Result columns = call.result(x.type, {shape[0], x.shape[0] > 0 ? shape[1] : 0});
    call.run([&] { im2col(call.handle(), x, w, columns, options); });
    return columns.object;
  });
});

}  // namespace
}  // namespace tierdnn::python
