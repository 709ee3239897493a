/// @file
/// Convolution.
#pragma once

#include "epilogue.hpp"

namespace tierdnn {
inline namespace v0 {

/// A convolution's options. Filters are K x C / groups x the window's sizes.
struct Convolution {
  PerAxis pad = 0;             ///< Zeros on each side of the input.
  PerAxis stride = 1;          ///< From one window to the next.
  PerAxis dilation = 1;        ///< From one tap to the next.
  int groups = 1;              ///< Independent convolutions that the channels split into.
  bool flip = false;           ///< A true convolution, in place of the cross-correlation that networks use.
  bool allow_tf32 = false;     ///< Lets tensor cores multiply floats, of which they keep 10 bits of fraction.
  bool deterministic = false;  ///< Passes over any algorithm that may not repeat its bits.
  std::size_t workspace_limit = SIZE_MAX;  ///< Passes over any algorithm that wants more bytes.
  PerAxis pad_end = {};                    ///< If given, the zeros after the input. `pad` is then those before it.
};

/// Owns a `cudnnConvolutionDescriptor_t`.
class ConvolutionDescriptor
    : public Owner<cudnnConvolutionDescriptor_t, cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor> {
 public:
  using Owner::Owner;
  /// Creates the descriptor, and sets it.
  explicit ConvolutionDescriptor(const Convolution& options, int spatial_axes = 2,
                                 cudnnDataType_t compute_type = CUDNN_DATA_FLOAT) {
    const Shape pad = options.pad.for_axes(spatial_axes, "pad");
    const Shape stride = options.stride.for_axes(spatial_axes, "stride");
    const Shape dilation = options.dilation.for_axes(spatial_axes, "dilation");
    check(cudnnSetConvolutionNdDescriptor(get(), spatial_axes, pad.data(), stride.data(), dilation.data(),
                                          options.flip ? CUDNN_CONVOLUTION : CUDNN_CROSS_CORRELATION, compute_type));
    if (!options.pad_end.empty()) {
      const Shape pad_end = options.pad_end.for_axes(spatial_axes, "pad_end");
      check(tierdnnSetConvolutionEndPadding(get(), spatial_axes, pad_end.data()));
    }
    check(cudnnSetConvolutionGroupCount(get(), options.groups));
    check(cudnnSetConvolutionMathType(get(), options.allow_tf32 ? CUDNN_TENSOR_OP_MATH : CUDNN_FMA_MATH));
  }
};

/// Prints what the library holds, or "unset".
inline std::ostream& operator<<(std::ostream& out, const ConvolutionDescriptor& desc) {
  cudnnConvolutionMode_t mode{};
  cudnnDataType_t type{};
  int rank = 0, groups = 0;
  detail::AxesBuffer pad, pad_end, stride, dilation;
  if (cudnnGetConvolutionNdDescriptor(desc, CUDNN_DIM_MAX, &rank, pad.data(), stride.data(), dilation.data(), &mode,
                                      &type) ||
      rank == 0) {
    return out << "unset";
  }
  check(cudnnGetConvolutionGroupCount(desc, &groups));
  check(tierdnnGetConvolutionEndPadding(desc, CUDNN_DIM_MAX, pad_end.data()));
  out << (mode == CUDNN_CONVOLUTION ? "convolution" : "cross-correlation") << ", pad " << pad.first(rank);
  if (pad_end.values != pad.values) out << " before and " << pad_end.first(rank) << " after";
  return out << ", stride " << stride.first(rank) << ", dilation " << dilation.first(rank) << ", groups " << groups;
}

/// @cond
namespace detail {

/// The four descriptors that every pass takes, and the choice of algorithm.
struct ConvolutionCall {
  ConvolutionCall(const Input& x, const Input& w, const Input& y, const Convolution& options)
      : x(x), y(y), w(w), conv(descriptor_for(x.type, w.type, x.shape, options)), options(options) {}

  /// In a descriptor, forbidding TF32 also keeps 16-bit types off the tensor cores, which nobody wants.
  static ConvolutionDescriptor descriptor_for(cudnnDataType_t x_type, cudnnDataType_t w_type, const Shape& x,
                                              Convolution options) {
    options.allow_tf32 |= x_type != CUDNN_DATA_FLOAT;
    return ConvolutionDescriptor(options, x.rank() - 2,
                                 w_type == CUDNN_DATA_INT8 ? CUDNN_DATA_INT32 : wide_type(x_type));
  }

  /// The first that the options allow, of those that `list(capacity, count, results)` gives.
  template <class Performance, class List>
  Performance best(const List& list) const {
    std::array<Performance, CUDNN_CONVOLUTION_FWD_ALGO_COUNT> results{};
    int count = 0;
    check(list(static_cast<int>(results.size()), &count, results.data()));
    for (const Performance& result : std::span(results.data(), count)) {
      const bool repeats = result.determinism == CUDNN_DETERMINISTIC || !options.deterministic;
      if (result.status == CUDNN_STATUS_SUCCESS && repeats && result.memory <= options.workspace_limit) return result;
    }
    return {};  // Algorithm 0 needs no workspace, and repeats.
  }

  cudnnConvolutionFwdAlgoPerf_t best_forward(const Handle& handle) const {
    return best<cudnnConvolutionFwdAlgoPerf_t>(
        [&](auto... results) { return cudnnGetConvolutionForwardAlgorithm_v7(handle, x, w, conv, y, results...); });
  }

  TensorDescriptor x, y;
  FilterDescriptor w;
  ConvolutionDescriptor conv;
  const Convolution& options;
};

}  // namespace detail
/// @endcond

/// The shape of y.
inline Shape convolution_shape(const Shape& x, const Shape& w, const Convolution& options = {}) {
  detail::AxesBuffer y;
  check(cudnnGetConvolutionNdForwardOutputDim(ConvolutionDescriptor(options, x.rank() - 2),
                                              TensorDescriptor(CUDNN_DATA_FLOAT, x),
                                              FilterDescriptor(CUDNN_DATA_FLOAT, w), x.rank(), y.data()));
  return y.first(x.rank());
}

/// Convolves x with the filters w, by the algorithm that the library expects to be fastest.
inline void convolution(const Handle& handle, const Input& x, const Input& w, const Output& y,
                        const Convolution& options = {}, Blend blend = {}) {
  const detail::ConvolutionCall call(x, w, y, options);
  const detail::Scalars s(blend, y);
  const auto best = call.best_forward(handle);
  check(cudnnConvolutionForward(handle, s.alpha, call.x, x.data, call.w, w.data, call.conv, best.algo,
                                handle.workspace(best.memory), best.memory, s.beta, call.y, y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> convolution(const Handle& handle, const X& x, const Input& w, const Convolution& options = {}) {
  auto y = detail::result_for(handle, x, convolution_shape(x.shape(), w.shape, options));
  convolution(handle, x, w, y, options);
  return y;
}

/// A convolution and its epilogue in one pass. y may be of another type than x and w, unless one of them is double.
inline void fused_convolution(const Handle& handle, const Input& x, const Input& w, const Output& y,
                              const Epilogue& epilogue, const Convolution& options = {}) {
  const detail::ConvolutionCall call(x, w, y, options);
  const detail::EpilogueCall steps(epilogue);
  std::size_t bytes = 0;
  check(tierdnnGetFusedConvolutionWorkspaceSize(handle, call.x, call.w, call.conv, steps, call.y, &bytes));
  bytes = std::min(bytes, options.workspace_limit);
  check(tierdnnFusedConvolution(handle, call.x, x.data, call.w, w.data, call.conv, steps, handle.workspace(bytes),
                                bytes, call.y, y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> fused_convolution(const Handle& handle, const X& x, const Input& w, const Epilogue& epilogue,
                               const Convolution& options = {}) {
  auto y = detail::result_for(handle, x, convolution_shape(x.shape(), w.shape, options));
  fused_convolution(handle, x, w, y, epilogue, options);
  return y;
}

/// The gradient for x, which is also a transposed convolution of dy.
inline void convolution_backward_data(const Handle& handle, const Input& w, const Input& dy, const Output& dx,
                                      const Convolution& options = {}, Blend blend = {}) {
  const detail::ConvolutionCall call(dx, w, dy, options);
  const detail::Scalars s(blend, dx);
  const auto best = call.best<cudnnConvolutionBwdDataAlgoPerf_t>([&](auto... results) {
    return cudnnGetConvolutionBackwardDataAlgorithm_v7(handle, call.w, call.y, call.conv, call.x, results...);
  });
  check(cudnnConvolutionBackwardData(handle, s.alpha, call.w, w.data, call.y, dy.data, call.conv, best.algo,
                                     handle.workspace(best.memory), best.memory, s.beta, call.x, dx.writable()));
}

/// The gradient for w.
inline void convolution_backward_filter(const Handle& handle, const Input& x, const Input& dy, const Output& dw,
                                        const Convolution& options = {}, Blend blend = {}) {
  const detail::ConvolutionCall call(x, dw, dy, options);
  const detail::Scalars s(blend, dw);
  const auto best = call.best<cudnnConvolutionBwdFilterAlgoPerf_t>([&](auto... results) {
    return cudnnGetConvolutionBackwardFilterAlgorithm_v7(handle, call.x, call.y, call.conv, call.w, results...);
  });
  check(cudnnConvolutionBackwardFilter(handle, s.alpha, call.x, x.data, call.y, dy.data, call.conv, best.algo,
                                       handle.workspace(best.memory), best.memory, s.beta, call.w, dw.writable()));
}

/// Both gradients. Either may be `{}`.
inline void convolution_backward(const Handle& handle, const Input& x, const Input& w, const Input& dy,
                                 const Output& dx, const Output& dw, const Convolution& options = {},
                                 Blend blend = {}) {
  if (dx) detail::require_shape(dx, "dx", x.shape);
  if (dw) detail::require_shape(dw, "dw", w.shape);
  if (dw) convolution_backward_filter(handle, x, dy, dw, options, blend);
  if (dx) convolution_backward_data(handle, w, dy, dx, options, blend);
}

/// What convolution_backward() returns.
template <class T>
struct ConvolutionGradients {
  Tensor<T> dx;  ///< The gradient for x.
  Tensor<T> dw;  ///< The gradient for w.
};

/// The same, returning both.
template <TensorLike X, TensorLike W>
ConvolutionGradients<typename X::value_type> convolution_backward(const Handle& handle, const X& x, const W& w,
                                                                  const Input& dy, const Convolution& options = {}) {
  ConvolutionGradients<typename X::value_type> found{detail::result_for(handle, x), detail::result_for(handle, w)};
  convolution_backward(handle, x, w, dy, found.dx, found.dw, options);
  return found;
}

/// The gradient for a bias: the sum of each channel of dy. db is 1 x K x 1 ...
inline void convolution_backward_bias(const Handle& handle, const Input& dy, const Output& db, Blend blend = {}) {
  const detail::Scalars s(blend, db);
  check(cudnnConvolutionBackwardBias(handle, s.alpha, TensorDescriptor(dy), dy.data, s.beta, TensorDescriptor(db),
                                     db.writable()));
}

/// The same, returning db.
template <TensorLike Y>
TensorFor<Y> convolution_backward_bias(const Handle& handle, const Y& dy) {
  auto db = detail::result_for(handle, dy, per_channel(dy.shape()));
  convolution_backward_bias(handle, dy, db);
  return db;
}

/// The shape of im2col()'s matrix: a row for each channel and tap, and a column for each output cell.
inline Shape im2col_shape(const Shape& x, const Shape& w, const Convolution& options = {}) {
  const Shape y = convolution_shape(x, w, options);
  const std::size_t rows = count_of(w) / w[0] * options.groups, columns = count_of(y) / y[1];
  if (std::max(rows, columns) > INT_MAX) detail::refuse("the matrix has more than 2^31 rows or columns");
  return {static_cast<int>(rows), static_cast<int>(columns)};
}

/// Unrolls x for filters of the shape w, into a contiguous matrix.
inline void im2col(const Handle& handle, const Input& x, const Shape& w, const Output& columns,
                   const Convolution& options = {}) {
  detail::require_packed(columns, "columns", x.type, im2col_shape(x.shape, w, options));
  check(cudnnIm2Col(handle, TensorDescriptor(x), x.data, FilterDescriptor(x.type, w),
                    detail::ConvolutionCall::descriptor_for(x.type, x.type, x.shape, options), columns.writable()));
}

/// The same, returning the matrix.
template <TensorLike X>
TensorFor<X> im2col(const Handle& handle, const X& x, const Shape& w, const Convolution& options = {}) {
  TensorFor<X> columns(handle, im2col_shape(x.shape(), w, options), Storage{.zeroed = false});
  im2col(handle, x, w, columns, options);
  return columns;
}

}  // namespace v0
}  // namespace tierdnn
