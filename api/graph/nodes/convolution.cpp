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

}  // namespace

// [forward]
void lower_convolution(Lowering& to, const Node& node, Tail tail) {
  const Tensor given_x = to.read(node, "x"), given_w = to.read(node, "w");
  const Blend blend = blend_in(node);
  // An epilogue stores float, half or bfloat16 from any of them, but reads no old result.
  const bool is_fused = tail.epilogue != Epilogue{} ||
                        (common_type({given_x, given_w}) != tail.result.type &&
                         common_type({given_x, given_w, tail.result}) == CUDNN_DATA_FLOAT && blend.beta == 0);
  const cudnnDataType_t type = common_type({given_x, given_w, is_fused ? Tensor{} : tail.result});
  const Tensor x = to.converted(given_x, type), w = to.converted(given_w, type);
  const Convolution conv = geometry_of(node, x, w, to.math(type, given_x, given_w));
  tail.epilogue.alpha *= blend.alpha;
  if (is_fused) return to.add(FusedConvolution{conv, x, w, tail.result, tail.epilogue});
  to.add(ConvolutionForward{conv, x, w, to.staged(tail.result, type, blend.beta != 0), blend});
}
// [forward]

void lower_convolution_gradient(Lowering& to, const Node& node) {
  const bool of_data = node.has("dx");
  const Tensor given_dy = to.read(node, "dy"), given_other = to.read(node, of_data ? "w" : "x");
  const Tensor given_result = to.write(node, of_data ? "dx" : "dw");
  const cudnnDataType_t type = common_type({given_dy, given_other, given_result});
  const cudnnMathType_t math = to.math(type, given_dy, given_other);
  const Blend blend = blend_in(node);
  const Tensor dy = to.converted(given_dy, type), other = to.converted(given_other, type);
  const Tensor result = to.staged(given_result, type, blend.beta != 0);
  if (of_data) return to.add(ConvolutionBackwardData{geometry_of(node, result, other, math), other, dy, result, blend});
  to.add(ConvolutionBackwardFilter{geometry_of(node, other, result, math), other, dy, result, blend});
}

}  // namespace tierdnn::graph
