/// @file
/// Copies, arithmetic on whole arrays and reductions, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

nb::object combine(nb::handle a_given, const Optional& b_given, std::string_view op, double a_scale, double b_scale) {
  Call call;
  const Elementwise options{choose<Operator>("op", op, {"add", "multiply", "min", "max", "sqrt", "one_minus"}), a_scale,
                            b_scale};
  const Array a = call.read(a_given, "a"), b = call.read(b_given, "b");
  if (bool(b) != (options.op < Operator::sqrt)) {
    detail::refuse(std::string(op) + (b ? " takes only one array" : " takes two arrays"));
  }
  const int rank = std::max(a.shape.rank(), b.shape.rank());
  const Input left = with_leading_axes(a, rank), right = with_leading_axes(b, rank);
  Shape shape = left.shape;
  for (int axis = 0; b && axis < rank; ++axis) {
    if (shape[axis] == 1) shape[axis] = right.shape[axis];
    if (right.shape[axis] == shape[axis] || right.shape[axis] == 1) continue;
    detail::refuse("a is " + to_string(a.shape) + " and b is " + to_string(b.shape) + ", which do not broadcast");
  }
  const Result c = call.result_for(a, a.has_axes || (b && b.has_axes) ? shape : Shape{});
  call.run([&] { elementwise(call.handle(), left, right, c, options); });
  return c.object;
}

/// What a reduction makes of no elements.
double identity_of(Reducer op) {
  if (op == Reducer::min || op == Reducer::max) detail::refuse("an empty axis has no minimum or maximum");
  if (op == Reducer::mean) return std::numeric_limits<double>::quiet_NaN();
  return op == Reducer::product || op == Reducer::product_without_zeros ? 1 : 0;
}

nb::tuple reduce_axes(nb::handle x_given, std::string_view op, const Optional& axes, bool keep_axes,
                      bool with_indices) {
  Call call;
  Reduction options{choose<Reducer>(
      "op", op, {"sum", "product", "min", "max", "max_magnitude", "mean", "norm1", "norm2", "product_without_zeros"})};
  const Array x = call.read(x_given, "x");
  std::array<bool, CUDNN_DIM_MAX> reduced{};
  reduced.fill(!axes);
  for (const int given : axes ? numbers_of(*axes, "axis") : Shape{}) {
    if (std::exchange(reduced[axis_of(given, x.shape)], true)) detail::refuse("an axis is given twice");
  }
  Shape full = x.shape, shown;
  for (int axis = 0; axis < full.rank(); ++axis) {
    if (reduced[axis]) full[axis] = 1;
    if (x.has_axes && (keep_axes || !reduced[axis])) shown.push_back(full[axis]);
  }
  const Result y = reshaped(call.result(x.type, shown), "y", full);
  const Result indices = with_indices ? reshaped(call.result(CUDNN_DATA_INT32, shown), "indices", full) : Result{};
  options.indices = indices;
  if (count_of(full) > 0) call.ignore_empty_inputs();
  call.run([&] {
    if (count_of(x.shape) > 0) return reduce(call.handle(), x, y, options);
    fill(call.handle(), y, identity_of(with_indices ? Reducer::max : options.op));
  });
  return nb::make_tuple(y.object, indices.object);
}

nb::object call_transform(nb::handle x_given, const std::optional<std::string_view>& dtype, bool channels_last,
                          double alpha) {
  Call call;
  const Array x = call.read(x_given, "x");
  const Result y = call.result(type_named(dtype, x.type), x.has_axes ? x.shape : Shape{},
                               channels_last ? Layout::nhwc : Layout::nchw);
  call.run([&] { copy(call.handle(), x, y, {alpha}); });
  return y.object;
}

const Bindings arithmetic_bindings([](nb::module_& module) {
  module.def("elementwise", &combine);
  module.def("reduce", &reduce_axes);
  module.def("transform", &call_transform);

  module.def("add", [](nb::handle x_given, nb::handle y_given, double alpha, double beta) {
    Call call;
    const Result y = call.write(y_given, "y");
    const Input x = with_leading_axes(call.read(x_given, "x"), y.shape.rank());
    if (!std::ranges::equal(x.shape, y.shape, [](int size, int whole) { return size == whole || size == 1; })) {
      detail::refuse("x is " + to_string(x.shape) + ", which does not broadcast to y, " + to_string(y.shape));
    }
    call.run([&] { add(call.handle(), x, y, {alpha, beta}); });
  });

  module.def("fill", [](nb::handle y_given, double value) {
    Call call;
    const Result y = call.write(y_given, "y");
    call.run([&] { fill(call.handle(), y, value); });
  });

  module.def("scale", [](nb::handle y_given, double factor) {
    Call call;
    const Result y = call.write(y_given, "y");
    call.run([&] { scale(call.handle(), y, factor); });
  });
});

}  // namespace
}  // namespace tierdnn::python
