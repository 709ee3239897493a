/// @file
/// Convolution's three nodes.
#include "api/operations/convolution.hpp"

#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {
namespace {

Convolution geometry_of(const Node& node, const Tensor& x, const Tensor& w, cudnnMathType_t math) {
  const double axes = node.number("spatial_axes");
  require(axes >= 1 && axes == x.shape.rank - 2, "there are {} spatial axes, but {} is {}", axes, x.name, x.shape);
  require_support(axes <= 3, "there are {} spatial axes, but TierDNN takes 3 at most", axes);
  require(x.shape[1] % w.shape[1] == 0, "{} has {} channels, which do not divide {}'s {}", w.name, w.shape[1], x.name,
          x.shape[1]);
  const int rank = x.shape.rank - 2;
  return convolution_of(
      {sizes_in(node, "pad", rank, 0), sizes_in(node, "pad_end", rank, 0), sizes_in(node, "stride", rank, 1),
       sizes_in(node, "dilation", rank, 1), x.shape[1] / w.shape[1], node.mode() == CUDNN_CONVOLUTION, math},
      x, w);
}

/// Gives axes of size 1 the strides that a classic descriptor would have, by which the rungs know a layout.
class Formats {
 public:
  explicit Formats(std::initializer_list<Tensor> tensors) {
    const auto is_only_nchw = [](const Tensor& t) {
      return is_packed(t, CUDNN_TENSOR_NCHW) && !is_packed(t, CUDNN_TENSOR_NHWC);
    };
    if (std::ranges::any_of(tensors, is_only_nchw)) std::swap(order_[0], order_[1]);
  }

  Tensor operator()(Tensor tensor) const {
    const auto* format = std::ranges::find_if(order_, [&](cudnnTensorFormat_t own) { return is_packed(tensor, own); });
    if (format != order_.end()) tensor.strides = packed_strides(tensor.shape, *format);
    return tensor;
  }

 private:
  std::array<cudnnTensorFormat_t, 2> order_{CUDNN_TENSOR_NHWC, CUDNN_TENSOR_NCHW};
};

/// A problem's filter is packed, in one format or the other.
bool is_a_filter(const Tensor& w) { return is_packed(w, CUDNN_TENSOR_NCHW) || is_packed(w, CUDNN_TENSOR_NHWC); }

Tensor filter_from(Lowering& to, const Tensor& w, cudnnDataType_t type) {
  return is_a_filter(w) ? to.converted(w, type) : to.converted_and_packed(w, type);
}

}  // namespace

void lower_convolution(Lowering& to, const Node& node, Tail tail) {
  const Tensor given_x = to.read(node, "x"), given_w = to.read(node, "w");
  const Blend blend = blend_in(node);
  // An epilogue stores float, half or bfloat16 from any of them, but reads no old result.
  const bool is_fused = tail.epilogue != Epilogue{} ||
                        (common_type({given_x, given_w}) != tail.result.type &&
                         common_type({given_x, given_w, tail.result}) == CUDNN_DATA_FLOAT && blend.beta == 0);
  const cudnnDataType_t type = common_type({given_x, given_w, is_fused ? Tensor{} : tail.result});
  const Formats usual{given_x, given_w, tail.result};
  const Tensor x = usual(to.converted(given_x, type)), w = usual(filter_from(to, given_w, type));
  const Convolution conv = geometry_of(node, x, w, to.math(type, given_x, given_w));
  tail.epilogue.alpha *= blend.alpha;
  if (is_fused) return to.add(FusedConvolution{conv, x, w, usual(tail.result), tail.epilogue});
  to.add(ConvolutionForward{conv, x, w, usual(to.staged(tail.result, type, blend.beta != 0)), blend});
}

void lower_convolution_gradient(Lowering& to, const Node& node) {
  const bool of_data = node.has("dx");
  const Tensor given_dy = to.read(node, "dy"), given_other = to.read(node, of_data ? "w" : "x");
  const Tensor given_result = to.write(node, of_data ? "dx" : "dw");
  const cudnnDataType_t type = common_type({given_dy, given_other, given_result});
  const cudnnMathType_t math = to.math(type, given_dy, given_other);
  const Blend blend = blend_in(node);
  const Formats usual{given_dy, given_other, given_result};
  const Tensor dy = usual(to.converted(given_dy, type));
  const bool blends = blend.beta != 0;
  if (of_data) {
    const Tensor w = usual(filter_from(to, given_other, type)), dx = usual(to.staged(given_result, type, blends));
    return to.add(ConvolutionBackwardData{geometry_of(node, dx, w, math), w, dy, dx, blend});
  }
  const Tensor x = usual(to.converted(given_other, type));
  const Tensor dw = usual(is_a_filter(given_result) ? to.staged(given_result, type, blends)
                                                    : to.staged_and_packed(given_result, type, blends));
  to.add(ConvolutionBackwardFilter{geometry_of(node, x, dw, math), x, dy, dw, blend});
}

}  // namespace tierdnn::graph
