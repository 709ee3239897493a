#include "api/operations/pooling.hpp"

#include <climits>

namespace tierdnn {
namespace {

/// The input's sizes with the padding on both sides, along its spatial axes.
Shape padded_sizes(const PoolingSettings& pool, const Shape& x) {
  require(x.rank == pool.window.rank + 2, "the input is {}, but a {} window needs rank {}", x, pool.window,
          pool.window.rank + 2);
  Shape padded = pool.window;
  for (int axis = 0; axis < padded.rank; ++axis) {
    const std::int64_t size = x[axis + 2] + std::int64_t{2} * pool.pad[axis];
    require(size >= 1, "pad is {}, which crops away all of the input, {}", pool.pad, x);
    require_support(size + pool.window[axis] + pool.stride[axis] <= INT_MAX,
                    "the input {} with pad {}, window {} and stride {} reaches past 2^31", x, pool.pad, pool.window,
                    pool.stride);
    padded.dims[axis] = static_cast<int>(size);
  }
  return padded;
}

/// The cells of a tensor from `first` to `first + count` along one axis.
Tensor slice(Tensor tensor, int axis, int first, int count) {
  const std::int64_t offset = first * tensor.strides[axis] * size_of(tensor.type);
  if (tensor.data != nullptr) tensor.data = static_cast<std::byte*>(tensor.data) + offset;
  tensor.shape.dims[axis] = count;
  return tensor;
}

ProblemLine& describe_pooling(ProblemLine& line, const Pooling& pool, const Shape& x) {
  const int rank = x.rank - 2;
  const char* mean = pool.count_padding ? "mean_padded" : "mean";
  line.start("pooling").add("x", x).add("mode", pool.is_max ? "max" : mean);
  line.add("r", pool.R, rank).add("pad", pool.pad, rank).add("stride", pool.stride, rank).add("to", pool.P, rank);
  return line.flag("propagate", pool.propagate_nan);
}

}  // namespace

Shape pooled_shape(const PoolingSettings& pool, const Shape& x) {
  const Shape padded = padded_sizes(pool, x);
  Shape y = x;
  for (int axis = 0; axis < padded.rank; ++axis) {
    require(pool.window[axis] <= padded[axis], "the window is {}, but the padded input only {}", pool.window, padded);
    y.dims[axis + 2] = (padded[axis] - pool.window[axis]) / pool.stride[axis] + 1;
  }
  return y;
}

Cropped crop(const PoolingSettings& pool, const Tensor& x) {
  Cropped cropped{x};
  Tensor& image = cropped.image;
  for (int axis = 2; axis < x.shape.rank; ++axis) {
    const int cut = -pool.pad[axis - 2];
    if (cut <= 0) continue;
    for (const int first : {0, x.shape[axis] - cut}) cropped.margins.push_back(slice(image, axis, first, cut));
    image = slice(image, axis, cut, x.shape[axis] - 2 * cut);
  }
  return cropped;
}

Pooling pooling_of(const PoolingSettings& pool, const Tensor& x, const Tensor& y) {
  const Shape padded = padded_sizes(pool, x.shape);
  require_same_images(x, y);
  for (int axis = 0; axis < padded.rank; ++axis) {
    const std::int64_t last_start = (y.shape[axis + 2] - 1) * std::int64_t{pool.stride[axis]};
    require(last_start < padded[axis] + std::max(pool.stride[axis] - pool.window[axis], 0),
            "{}Desc is {}, but with stride {} its last window would start beyond the padded input, {}", y.name, y.shape,
            pool.stride, padded);
  }
  Shape pad = pool.pad;
  for (int& cells : pad.dims) cells = std::max(cells, 0);
  return {.N = x.shape[0],
          .C = x.shape[1],
          .H = to_point(crop(pool, x).image.shape, 2, 1),
          .R = to_point(pool.window, 0, 1),
          .P = to_point(y.shape, 2, 1),
          .pad = to_point(pad, 0, 0),
          .stride = to_point(pool.stride, 0, 1),
          .is_max = pool.mode == CUDNN_POOLING_MAX || pool.mode == CUDNN_POOLING_MAX_DETERMINISTIC,
          .propagate_nan = pool.propagate_nan,
          .count_padding = pool.mode == CUDNN_POOLING_AVERAGE_COUNT_INCLUDE_PADDING};
}

void validate(const PoolingForward& p) {
  require_support(p.pool.is_max || !is_integer(p.x.type), "xDesc is {}, and integers have only max pooling",
                  type_name(declared_type(p.x)));
}

Arguments arguments(PoolingForward& p) { return {{reads(p.x), writes(p.y)}, scalars_of(p.blend)}; }

void describe(ProblemLine& line, const PoolingForward& p) { describe_pooling(line, p.pool, p.x.shape).add(p.blend); }

Numerics numerics(const PoolingForward& p) { return summing(p.x, p.y); }

void validate(const PoolingBackward& p) {
  require_floats(p.dx);
  require_alike(p.dx, {p.x});
}

Arguments arguments(PoolingBackward& p) {
  return {{writes(p.dx), reads(p.dy), p.pool.is_max ? reads(p.x) : reads(p.x).if_given()}, scalars_of(p.blend)};
}

void describe(ProblemLine& line, const PoolingBackward& p) {
  describe_pooling(line, p.pool, p.dx.shape).flag("backward", true).add(p.blend);
}

Numerics numerics(const PoolingBackward& p) { return summing(p.dy, p.dx); }

Operations pooling_operations() { return define_operations<PoolingForward, PoolingBackward>(); }

}  // namespace tierdnn
