/// @file
/// Matmul, for Python.
#include "python/native/epilogue.hpp"

namespace tierdnn::python {
namespace {

/// Unlike matmul_shape(), it allows empty factors, and so must check what the library will not see.
Shape product_shape(const Input& a, const Input& b) {
  require_rank(a.shape, "a", 2, 4);
  require_rank(b.shape, "b", 2, 4);
  const int rank = std::max(a.shape.rank(), b.shape.rank());
  const Shape left = with_leading_axes(a, rank).shape, right = with_leading_axes(b, rank).shape;
  Shape c = left;
  c[rank - 1] = right[rank - 1];
  bool fits = left[rank - 1] == right[rank - 2];
  for (int axis = 0; axis < rank - 2; ++axis) {
    if (left[axis] == 1) c[axis] = right[axis];
    fits &= right[axis] == c[axis] || right[axis] == 1;
  }
  if (!fits)
    detail::refuse("a is " + to_string(a.shape) + " and b is " + to_string(b.shape) + ", which have no product");
  return c;
}

Input transposed(Input x) {
  const int last = x.shape.rank() - 1;
  std::swap(x.shape[last], x.shape[last - 1]);
  std::swap(x.strides[last], x.strides[last - 1]);
  return x;
}

/// Contiguous scratch memory.
Output scratch_tensor(Call& call, cudnnDataType_t type, const Shape& shape) {
  Output tensor;
  tensor.data = call.scratch(TensorDescriptor(type, shape).bytes());
  tensor.type = type;
  tensor.shape = shape;
  tensor.strides = packed_strides(shape);
  return tensor;
}

/// With no terms each sum is 0, but the epilogue still runs. One term of 0 gives the same.
void multiply_nothing(Call& call, cudnnDataType_t type, const Output& c, const Epilogue& epilogue) {
  const int rank = c.shape.rank();
  const Output a = scratch_tensor(call, type, {c.shape[rank - 2], 1});
  const Output b = scratch_tensor(call, type, {1, c.shape[rank - 1]});
  fill(call.handle(), a, 0);
  fill(call.handle(), b, 0);
  matmul(call.handle(), a, b, c, epilogue);
}

/// `gradient = left right`, summed over the batch axes along which its factor was repeated.
void multiply_and_sum(Call& call, const Input& left, const Input& right, const Output& gradient,
                      const Matmul& options) {
  const Shape shape = product_shape(left, right);
  Output lined_up = gradient;
  static_cast<Input&>(lined_up) = with_leading_axes(gradient, shape.rank());
  if (lined_up.shape == shape) return matmul(call.handle(), left, right, lined_up, {}, options);
  const Output each = scratch_tensor(call, gradient.type, shape);
  matmul(call.handle(), left, right, each, {}, options);
  reduce(call.handle(), each, lined_up);
}

const Bindings matmul_bindings([](nb::module_& module) {
  module.def("matmul", [](nb::handle a_given, nb::handle b_given, double alpha, const nb::list& steps,
                          const std::optional<std::string_view>& dtype, bool allow_tf32) {
    Call call;
    const Array a = call.read(a_given, "a"), b = call.read(b_given, "b");
    const Shape shape = product_shape(a, b);
    const Epilogue epilogue{.alpha = alpha, .then = steps_of(call, steps, shape)};
    const Result c = call.result(type_named(dtype, a.type), shape);
    if (count_of(shape) > 0) call.ignore_empty_inputs();
    call.run([&] {
      if (count_of(a.shape) == 0) return multiply_nothing(call, a.type, c, epilogue);
      matmul(call.handle(), a, b, c, epilogue, {allow_tf32});
    });
    return c.object;
  });

  module.def("matmul_backward", [](nb::handle a_given, nb::handle b_given, nb::handle dc_given, bool allow_tf32) {
    Call call;
    const Array a = call.read(a_given, "a"), b = call.read(b_given, "b");
    const Array dc = call.read(dc_given, "dc", product_shape(a, b));
    const Result da = call.result(a.type, a.shape), db = call.result(b.type, b.shape);
    call.run([&] {
      multiply_and_sum(call, dc, transposed(b), da, {allow_tf32});
      multiply_and_sum(call, transposed(a), dc, db, {allow_tf32});
    });
    return nb::make_tuple(da.object, db.object);
  });

  module.def("bias_activation_backward", [](nb::handle dy_given, const Optional& z_given, nb::handle function) {
    Call call;
    const Activation f = activation_of(function);
    const bool activates = f.function != Function::identity;
    if (activates && !z_given) detail::refuse("an activation's gradient needs z");
    const Array dy = call.read(dy_given, "dy"), z = call.read(z_given, "z", dy.shape);
    require_rank(dy.shape, "dy", 2, 2);
    const Result dz = activates ? call.result_for(dy) : Result{}, dbias = call.result(dy.type, {dy.shape[1]});
    call.run([&] { bias_activation_backward(call.handle(), z, dy, dz, dbias, f); });
    return nb::make_tuple(activates ? dz.object : nb::borrow(dy_given), dbias.object);
  });
});

}  // namespace
}  // namespace tierdnn::python
