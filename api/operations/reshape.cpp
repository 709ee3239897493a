#include "api/operations/reshape.hpp"

#include <climits>

namespace tierdnn {
namespace {

/// Half of an int's range, so that a tier may add two sizes.
int checked_size(std::int64_t size, const char* what) {
  require_support(size <= INT_MAX / 2, "{} would be {}, which is past the limit of 2^30", what, size);
  return static_cast<int>(size);
}

/// Windows go on until one reaches the edge, but none starts beyond it.
int windows_along(std::int64_t size, int window, int stride) {
  const std::int64_t last_start = std::min(std::max<std::int64_t>(size - window, 0) + stride - 1, size - 1);
  return static_cast<int>(last_start / stride + 1);
}

void describe_tiling(ProblemLine& line, const char* operation, const TilingProblem& p) {
  line.start(operation).add("x", p.images.shape).add("r", p.tiling.R, 2).add("stride", p.tiling.stride, 2).add(p.blend);
}

void validate_resize(const Tensor& x, const Tensor& y) {
  require_floats(x);
  require_same_images(x, y);
  require_apart(y, {x});
}

ProblemLine& describe_resize(ProblemLine& line, const Resize& resize, const Shape& x) {
  return line.start("resize").add("x", x).add("to", resize.P, 2).add("mode", resize.bilinear ? "bilinear" : "nearest");
}

}  // namespace

Point image_size(const Tensor& x) {
  require(x.shape.rank == 4, "{}Desc is {}, but must have rank 4", x.name, x.shape);
  return {1, checked_size(x.shape[2], "the height"), checked_size(x.shape[3], "the width")};
}

Point extent(Point count, Point stride, Point box) {
  return {1, checked_size((count.h - 1) * std::int64_t{stride.h} + box.h, "the height"),
          checked_size((count.w - 1) * std::int64_t{stride.w} + box.w, "the width")};
}

Tiling tiling_of(const Tensor& images, Point window, Point stride) {
  const Point H = image_size(images);
  const Point count{1, windows_along(H.h, window.h, stride.h), windows_along(H.w, window.w, stride.w)};
  extent(count + 1, stride, window);
  return {images.shape[0], images.shape[1], H, window, stride, count};
}

Shape windows_shape(const Tiling& t) { return {checked_size(t.N * volume(t.count), "the batch"), t.C, t.R.h, t.R.w}; }

void validate(const TilingProblem& p) {
  const auto& [tiling, images, windows, blend] = p;
  require_floats(images);
  require(windows.shape == windows_shape(tiling),
          "{}Desc is {}, but with stride {}x{} the windows of {}Desc, {}, are {}", windows.name, windows.shape,
          tiling.stride.h, tiling.stride.w, images.name, images.shape, windows_shape(tiling));
  require_same_type(images, windows);
  require_apart(windows, {images});
}

Arguments arguments(SpaceToBatch& p) { return {{reads(p.images), writes(p.windows)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const SpaceToBatch& p) { describe_tiling(line, SpaceToBatch::operation, p); }

Arguments arguments(BatchToSpace& p) { return {{writes(p.images), reads(p.windows)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const BatchToSpace& p) { describe_tiling(line, BatchToSpace::operation, p); }
Numerics numerics(const BatchToSpace& p) { return summing(p.windows, p.images); }

void validate(const ResizeForward& p) { validate_resize(p.x, p.y); }
Arguments arguments(ResizeForward& p) { return {{reads(p.x), writes(p.y)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const ResizeForward& p) { describe_resize(line, p.resize, p.x.shape).add(p.blend); }

void validate(const ResizeBackward& p) { validate_resize(p.dx, p.dy); }
Arguments arguments(ResizeBackward& p) { return {{writes(p.dx), reads(p.dy)}, scalars_of(p.blend)}; }
void describe(ProblemLine& line, const ResizeBackward& p) {
  describe_resize(line, p.resize, p.dx.shape).flag("backward", true).add(p.blend);
}
Numerics numerics(const ResizeBackward& p) { return summing(p.dy, p.dx); }

Operations reshape_operations() {
  return define_operations<SpaceToBatch, BatchToSpace, ResizeForward, ResizeBackward>();
}

}  // namespace tierdnn
