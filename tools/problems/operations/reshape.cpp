/// @file
/// Problem lines for the reshapes that cuDNN lacks.
#include <algorithm>

#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

/// `x=` is the images, whichever way the windows travel.
struct Tiling {
  explicit Tiling(Trial& t) : images(t.line.integers("x", 4)), windows(4) {
    const Dims window = t.line.integers("r", 2);
    stride = t.line.has("stride") ? t.line.integers("stride", 2) : window;
    int down = 0, across = 0;
    CALL(t.library, tierdnnGetSpaceToBatchOutputDim, t.describe(t.arrange("images", images, {})), window[0], window[1],
         stride[0], stride[1], windows.data(), &windows[1], &windows[2], &windows[3], &down, &across);
  }

  Dims images, windows, stride;
};

Work space_to_batch(Trial& t) {
  const Scalars s(t);
  const Tiling tiling(t);
  const Argument x = t.input("images", tiling.images), y = t.output("windows", tiling.windows);
  return {"space_to_batch", {[=, &t] {
            CALL(t.library, tierdnnSpaceToBatchForward, t.handle, tiling.stride[0], tiling.stride[1], s.alpha, x.desc,
                 x.data, s.beta, y.desc, y.data);
          }}};
}

Work batch_to_space(Trial& t) {
  const Scalars s(t);
  const Tiling tiling(t);
  const Argument x = t.input("windows", tiling.windows), y = t.output("images", tiling.images);
  return {"batch_to_space", {[=, &t] {
            CALL(t.library, tierdnnBatchToSpaceForward, t.handle, tiling.stride[0], tiling.stride[1], s.alpha, x.desc,
                 x.data, s.beta, y.desc, y.data);
          }}};
}

Work resize(Trial& t) {
  const Scalars s(t);
  const auto mode = t.line.choice<tierdnnResizeMode_t>("mode", {"nearest", "bilinear"}, "bilinear");
  const Dims x_dims = t.line.integers("x", 4), to = t.line.integers("to", 2),
             y_dims{x_dims[0], x_dims[1], to[0], to[1]};
  if (!t.line.flag("backward")) {
    const Argument x = t.input("x", x_dims), y = t.output("y", y_dims);
    return {"resize_forward", {[=, &t] {
              CALL(t.library, tierdnnResizeForward, t.handle, mode, s.alpha, x.desc, x.data, s.beta, y.desc, y.data);
            }}};
  }
  const Argument dy = t.input("dy", y_dims), dx = t.output("dx", x_dims);
  return {"resize_backward", {[=, &t] {
            CALL(t.library, tierdnnResizeBackward, t.handle, mode, s.alpha, dy.desc, dy.data, s.beta, dx.desc, dx.data);
          }}};
}

Work spread(Trial& t) {
  const Scalars s(t);
  const Dims small = t.line.integers("x", 4), stride = t.line.integers("stride", 2);
  Dims large(4);
  CALL(t.library, tierdnnGetSpreadOutputDim, t.describe(t.arrange("x", small, {})), stride[0], stride[1], large.data(),
       &large[1], &large[2], &large[3]);
  if (t.line.has("to")) std::ranges::copy(t.line.integers("to", 2), large.begin() + 2);
  const double touched = static_cast<double>(count_of(small)) / static_cast<double>(count_of(large));

  if (!t.line.flag("backward")) {
    const double passes = t.line.number("beta", 0) == 0 ? touched : 2 * touched;
    const Argument x = t.input("x", small), y = t.output("y", large, {.data = "normal", .passes = passes});
    return {"transform", {[=, &t] {
              CALL(t.library, tierdnnSpreadForward, t.handle, stride[0], stride[1], s.alpha, x.desc, x.data, s.beta,
                   y.desc, y.data);
            }}};
  }
  const Argument dy = t.input("dy", large, {.passes = touched}), dx = t.output("dx", small);
  return {"transform", {[=, &t] {
            CALL(t.library, tierdnnSpreadBackward, t.handle, stride[0], stride[1], s.alpha, dy.desc, dy.data, s.beta,
                 dx.desc, dx.data);
          }}};
}

}  // namespace

Lines reshape_lines() {
  return {
      {"space_to_batch", space_to_batch}, {"batch_to_space", batch_to_space}, {"resize", resize}, {"spread", spread}};
}

}  // namespace tierdnn::tools
