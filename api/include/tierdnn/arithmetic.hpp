/// @file
/// Arithmetic on whole tensors, and reductions. An input's axis of size 1 is repeated.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// Sets every element.
inline void fill(const Handle& handle, const Output& y, double value) {
  check(cudnnSetTensor(handle, TensorDescriptor(y), y.writable(), detail::Scalar(value, y)));
}

/// `y = factor * y`.
inline void scale(const Handle& handle, const Output& y, double factor) {
  check(cudnnScaleTensor(handle, TensorDescriptor(y), y.writable(), detail::Scalar(factor, y)));
}

/// `y = alpha * x + beta * y`. Here alone, beta is 1 unless a blend is given.
inline void add(const Handle& handle, const Input& x, const Output& y, Blend blend = {1, 1}) {
  const detail::Scalars s(blend, y);
  check(cudnnAddTensor(handle, s.alpha, TensorDescriptor(x), x.data, s.beta, TensorDescriptor(y), y.writable()));
}

/// The operations of `cudnnOpTensorOp_t`. The last two take only a.
enum class Operator {
  add = CUDNN_OP_TENSOR_ADD,
  multiply = CUDNN_OP_TENSOR_MUL,
  min = CUDNN_OP_TENSOR_MIN,
  max = CUDNN_OP_TENSOR_MAX,
  sqrt = CUDNN_OP_TENSOR_SQRT,
  one_minus = CUDNN_OP_TENSOR_NOT
};

/// The options of `c = op(a_scale * a, b_scale * b) + beta * c`.
struct Elementwise {
  Operator op = Operator::add;  ///< The operator.
  double a_scale = 1;           ///< The factor on a.
  double b_scale = 1;           ///< The factor on b.
  double beta = 0;              ///< The factor on c's old value.
  bool propagate_nan = true;    ///< Otherwise min and max ignore NaN.
};

/// Owns a `cudnnOpTensorDescriptor_t`.
class ElementwiseDescriptor
    : public Owner<cudnnOpTensorDescriptor_t, cudnnCreateOpTensorDescriptor, cudnnDestroyOpTensorDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit ElementwiseDescriptor(const Elementwise& options, cudnnDataType_t compute_type = CUDNN_DATA_FLOAT) {
    check(cudnnSetOpTensorDescriptor(get(), cudnnOpTensorOp_t(options.op), compute_type,
                                     detail::nan_option(options.propagate_nan)));
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const ElementwiseDescriptor& desc) {
  cudnnOpTensorOp_t op{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nan{};
  if (cudnnGetOpTensorDescriptor(desc, &op, &type, &nan)) return out << "unset";
  return out << detail::name_of(op, {"add", "multiply", "min", "max", "sqrt", "one_minus"}) << detail::nan_note(nan);
}

/// Combines a and b element by element. c may be either, and b is `{}` where the operator takes only a.
inline void elementwise(const Handle& handle, const Input& a, const Input& b, const Output& c,
                        const Elementwise& options) {
  check(cudnnOpTensor(handle, ElementwiseDescriptor(options, detail::wide_type(c.type)),
                      detail::Scalar(options.a_scale, c), TensorDescriptor(a), a.data,
                      detail::Scalar(options.b_scale, c), TensorDescriptor(b), b.data, detail::Scalar(options.beta, c),
                      TensorDescriptor(c), c.writable()));
}

/// The result has a's shape. It is new, so beta is ignored.
template <TensorLike A>
TensorFor<A> elementwise(const Handle& handle, const A& a, const Input& b, Elementwise options) {
  auto c = detail::result_for(handle, a);
  options.beta = 0;
  elementwise(handle, a, b, c, options);
  return c;
}

/// The reductions of `cudnnReduceTensorOp_t`.
enum class Reducer {
  sum = CUDNN_REDUCE_TENSOR_ADD,
  product = CUDNN_REDUCE_TENSOR_MUL,
  min = CUDNN_REDUCE_TENSOR_MIN,
  max = CUDNN_REDUCE_TENSOR_MAX,
  max_magnitude = CUDNN_REDUCE_TENSOR_AMAX,
  mean = CUDNN_REDUCE_TENSOR_AVG,
  norm1 = CUDNN_REDUCE_TENSOR_NORM1,
  norm2 = CUDNN_REDUCE_TENSOR_NORM2,
  product_without_zeros = CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS
};

/// A reduction's options.
struct Reduction {
  Reducer op = Reducer::sum;  ///< The reduction.
  bool propagate_nan = true;  ///< Otherwise min and max ignore NaN.
  Output indices = {};        ///< Where each winner was: contiguous int32 of y's shape.
};

/// Owns a `cudnnReduceTensorDescriptor_t`.
class ReductionDescriptor : public Owner<cudnnReduceTensorDescriptor_t, cudnnCreateReduceTensorDescriptor,
                                         cudnnDestroyReduceTensorDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit ReductionDescriptor(const Reduction& options, cudnnDataType_t compute_type = CUDNN_DATA_FLOAT) {
    check(cudnnSetReduceTensorDescriptor(
        get(), cudnnReduceTensorOp_t(options.op), compute_type, detail::nan_option(options.propagate_nan),
        options.indices ? CUDNN_REDUCE_TENSOR_FLATTENED_INDICES : CUDNN_REDUCE_TENSOR_NO_INDICES, CUDNN_32BIT_INDICES));
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const ReductionDescriptor& desc) {
  cudnnReduceTensorOp_t op{};
  cudnnDataType_t type{};
  cudnnNanPropagation_t nan{};
  cudnnReduceTensorIndices_t indices{};
  cudnnIndicesType_t width{};
  if (cudnnGetReduceTensorDescriptor(desc, &op, &type, &nan, &indices, &width)) return out << "unset";
  return out << detail::name_of(op, {"sum", "product", "min", "max", "max_magnitude", "mean", "norm1", "norm2",
                                     "product_without_zeros"})
             << (indices == CUDNN_REDUCE_TENSOR_NO_INDICES ? "" : " with indices") << detail::nan_note(nan);
}

/// Reduces x along the axes where y has size 1.
inline void reduce(const Handle& handle, const Input& x, const Output& y, const Reduction& options = {},
                   Blend blend = {}) {
  detail::require_packed(options.indices, "indices", CUDNN_DATA_INT32, y.shape);
  const ReductionDescriptor reduction(options, detail::wide_type(x.type));
  const TensorDescriptor x_desc(x), y_desc(y);
  const detail::Scalars s(blend, y);
  std::size_t index_bytes = 0, bytes = 0;
  check(cudnnGetReductionIndicesSize(handle, reduction, x_desc, y_desc, &index_bytes));
  if (options.indices && index_bytes == 0) detail::refuse("only min, max and max_magnitude give indices");
  check(cudnnGetReductionWorkspaceSize(handle, reduction, x_desc, y_desc, &bytes));
  check(cudnnReduceTensor(handle, reduction, options.indices.writable(), index_bytes, handle.workspace(bytes), bytes,
                          s.alpha, x_desc, x.data, s.beta, y_desc, y.writable()));
}

/// Reduces x along `axes`, which stay in the result with size 1.
template <TensorLike X>
TensorFor<X> reduce(const Handle& handle, const X& x, const Axes<int>& axes, const Reduction& options = {}) {
  Shape shape = x.shape();
  for (const int axis : axes) shape[axis] = 1;
  auto y = detail::result_for(handle, x, shape);
  reduce(handle, x, y, options);
  return y;
}

}  // namespace v0
}  // namespace tierdnn
