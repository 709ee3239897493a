/// @file
/// The resampling nodes, of which TierDNN has the poolings.
#include "api/operations/pooling.hpp"

#include <climits>

#include "api/contract/problems/tensor_operations.hpp"
#include "api/graph/nodes/nodes.hpp"

namespace tierdnn::graph {
namespace {

/// The problem has the same padding at both ends, and its maximum ignores the padding. Where that matters, the image
/// is copied into a border of real zeros.
struct PoolingWindow {
  PoolingWindow(const Node& node, const Tensor& x, const Tensor& y, bool is_forward) : padded(x.shape) {
    const double axes = node.number("spatial_axes");
    require(axes >= 1 && axes == x.shape.rank - 2, "there are {} spatial axes, but {} is {}", axes, x.name, x.shape);
    require_support(axes <= 3, "there are {} spatial axes, but TierDNN takes 3 at most", axes);
    require_support(node.mode() >= CUDNN_RESAMPLE_AVGPOOL, "TierDNN resamples only by pooling");
    const bool is_max = node.mode() == CUDNN_RESAMPLE_MAXPOOL, counts = node.mode() == CUDNN_RESAMPLE_AVGPOOL;
    const auto padding = static_cast<int>(node.number("padding", is_max ? CUDNN_NEG_INF_PAD : CUDNN_ZERO_PAD));
    require_support(!counts || padding != CUDNN_EDGE_VAL_PAD, "TierDNN's means do not pad with the edge's values");

    const int rank = x.shape.rank - 2;
    const auto mean =
        counts ? CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING;
    settings = {is_max ? CUDNN_POOLING_MAX : mean, node.number("propagate_nan", 1) != 0,
                sizes_in(node, "window", rank, 1), sizes_in(node, "pad", rank, 0), sizes_in(node, "stride", rank, 1)};
    const Shape pad_end = sizes_in(node, "pad_end", rank, 0);
    Shape expected = x.shape;
    for (int axis = 0; axis < rank; ++axis) {
      const std::int64_t size = std::int64_t{settings.pad[axis]} + x.shape[axis + 2] + pad_end[axis];
      require_support(size <= INT_MAX, "{} is {}, which with its padding reaches past 2^31", x.name, x.shape);
      require(settings.window[axis] <= size, "the window is {}, which is larger than the padded input",
              settings.window);
      padded.dims[axis + 2] = static_cast<int>(size);
      expected.dims[axis + 2] = (padded[axis + 2] - settings.window[axis]) / settings.stride[axis] + 1;
      corner.dims[corner.rank++] = settings.pad[axis];
    }
    require(y.shape == expected, "{} is {}, but the window gives {}", y.name, y.shape, expected);
    require_countable(padded, "the padded input");

    has_border =
        is_max ? is_forward && padding == CUDNN_ZERO_PAD && padded != x.shape : counts && pad_end != settings.pad;
    if (has_border) settings.pad.dims = {};
  }

  PoolingSettings settings{};
  Shape padded, corner{0, 0};
  bool has_border;
};

}  // namespace

void lower_pooling(Lowering& to, const Node& node) {
  const Tensor given_x = to.read(node, "x"), given_y = to.write(node, "y");
  const PoolingWindow window(node, given_x, given_y, true);
  const cudnnDataType_t type = common_type({given_x, given_y});
  Tensor x = to.converted(given_x, type);
  if (window.has_border) {
    const Tensor bordered = to.computed(dense_like(x, window.padded), type, 0.0);
    to.copy(x, part_of(bordered, window.corner, x.shape));
    x = named(bordered, "x");
  }
  const Blend blend = blend_in(node);
  const Tensor y = to.staged(given_y, type, blend.beta != 0);
  to.add(PoolingForward{pooling_of(window.settings, x, y), x, y, blend});
}

void lower_pooling_gradient(Lowering& to, const Node& node) {
  const Tensor given_dy = to.read(node, "dy"), given_dx = to.write(node, "dx");
  const PoolingWindow window(node, given_dx, given_dy, false);
  const bool is_max = window.settings.mode == CUDNN_POOLING_MAX;
  require(!is_max || node.has("x"), "a maximum's gradient needs x");
  const Tensor given_x = is_max ? to.read(node, "x") : Tensor{};
  const cudnnDataType_t type = common_type({given_dy, given_dx, given_x});

  const Blend blend = blend_in(node);
  const Tensor dy = to.converted(given_dy, type);
  const Tensor dx = window.has_border ? named(to.temporary(dense_like(given_dx, window.padded), type), "dx")
                                      : to.staged(given_dx, type, blend.beta != 0);
  const Tensor x = is_max ? to.converted(given_x, type) : Tensor{type, dx.shape, dx.strides, nullptr, "x"};
  to.add(PoolingBackward{pooling_of(window.settings, dx, dy), x, dy, dx, window.has_border ? Blend{} : blend});
  if (window.has_border)
    to.add(TransformTensor{named(part_of(dx, window.corner, given_dx.shape), "x"), named(given_dx, "y"), blend});
}

}  // namespace tierdnn::graph
