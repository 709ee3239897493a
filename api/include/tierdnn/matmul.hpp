/// @file
/// Matrix multiplication.
#pragma once

#include "epilogue.hpp"

namespace tierdnn {
inline namespace v0 {

/// A matmul's options.
struct Matmul {
  bool allow_tf32 = false;  ///< Lets tensor cores multiply floats, of which they keep 10 bits of fraction.
  std::size_t workspace_limit = SIZE_MAX;  ///< Passes over any rung that wants more bytes.
};

/// The shape of c. Matrices are the last two axes. The batches line up from the right, and a size of 1 is repeated.
inline Shape matmul_shape(const Shape& a, const Shape& b) {
  if (a.rank() < 2 || b.rank() < 2) {
    detail::refuse("a is " + to_string(a) + " and b is " + to_string(b) + ", but a matrix has two axes");
  }
  const auto from_end = [](const Shape& shape, int back) {
    return back <= shape.rank() ? shape[shape.rank() - back] : 1;
  };
  Shape c;
  for (int back = std::max(a.rank(), b.rank()); back > 2; --back)
    c.push_back(std::max(from_end(a, back), from_end(b, back)));
  c.push_back(from_end(a, 2));
  c.push_back(from_end(b, 1));
  return c;
}

/// `c = epilogue(a b)`, in batches of up to two axes. For a transpose, pass a View that has been transposed.
/// c may be of another type than a and b, unless one of the three is double.
inline void matmul(const Handle& handle, const Input& a, const Input& b, const Output& c, const Epilogue& epilogue = {},
                   const Matmul& options = {}) {
  const TensorDescriptor a_desc(a), b_desc(b), c_desc(c);
  const detail::EpilogueCall steps(epilogue);
  const cudnnMathType_t math = options.allow_tf32 || a.type != CUDNN_DATA_FLOAT ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH;
  std::size_t bytes = 0;
  check(tierdnnGetMatmulWorkspaceSize(handle, math, a_desc, b_desc, steps, c_desc, &bytes));
  bytes = std::min(bytes, options.workspace_limit);
  check(tierdnnMatmul(handle, math, a_desc, a.data, b_desc, b.data, steps, handle.workspace(bytes), bytes, c_desc,
                      c.writable()));
}

/// The same, returning c in row-major order.
template <TensorLike A>
TensorFor<A> matmul(const Handle& handle, const A& a, const Input& b, const Epilogue& epilogue = {},
                    const Matmul& options = {}) {
  TensorFor<A> c(handle, matmul_shape(a.shape(), b.shape), Storage{.zeroed = false});
  matmul(handle, a, b, c, epilogue, options);
  return c;
}

/// The backward pass of `y = f(z)`, where `z = a b + bias`: `dz = dy f'(z)`, and dbias is the sum of dz's rows.
/// dz may be dy.
inline void bias_activation_backward(const Handle& handle, const Input& z, const Input& dy, const Output& dz,
                                     const Output& dbias, const Activation& f) {
  check(tierdnnBiasActivationBackward(handle, ActivationDescriptor(f), TensorDescriptor(z), z.data,
                                      TensorDescriptor(dy), dy.data, TensorDescriptor(dz), dz.writable(),
                                      TensorDescriptor(dbias), dbias.writable()));
}

}  // namespace v0
}  // namespace tierdnn
