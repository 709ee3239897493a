/// @file
/// Moving an image's cells: the spatial transformer, resizing, tiling and spreading. Images have rank 4.
#pragma once

#include "tensor.hpp"

namespace tierdnn {
inline namespace v0 {

/// Owns a `cudnnSpatialTransformerDescriptor_t`.
class SamplerDescriptor : public Owner<cudnnSpatialTransformerDescriptor_t, cudnnCreateSpatialTransformerDescriptor,
                                       cudnnDestroySpatialTransformerDescriptor> {
 public:
  using Owner::Owner;
  /// For a sampled output of this type and shape.
  SamplerDescriptor(cudnnDataType_t type, const Shape& y) {
    check(cudnnSetSpatialTransformerNdDescriptor(get(), CUDNN_SAMPLER_BILINEAR, type, y.rank(), y.data()));
  }
};

/// The C interface cannot read this descriptor back, so only its kind is printed.
inline std::ostream& operator<<(std::ostream& out, const SamplerDescriptor& desc) {
  return out << (desc.get() ? "bilinear sampler" : "unset");
}

/// @cond
namespace detail {

inline SamplerDescriptor describe_grid(const Input& theta, const Input& grid) {
  const Shape y{grid.shape[0], 1, grid.shape[1], grid.shape[2]};
  require_packed(theta, "theta", grid.type, {y[0], 2, 3});
  require_packed(grid, "grid", grid.type, {y[0], y[2], y[3], 2});
  return {grid.type, y};
}

inline void require_grid_for(const Input& y, const Input& grid, const char* name) {
  require_packed(grid, name, y.type, {y.shape[0], y.shape[2], y.shape[3], 2});
}

/// The reshapes all take their options, then `from` and `to` in the same way.
template <class Function, class... Options>
void move_cells(Function* function, const Handle& handle, const Input& from, const Output& to, Blend blend,
                Options... options) {
  const Scalars s(blend, to);
  check(function(handle, options..., s.alpha, TensorDescriptor(from), from.data, s.beta, TensorDescriptor(to),
                 to.writable()));
}

template <class Function>
void move_cells_by(Function* function, const Handle& handle, const Input& from, const Output& to, const PerAxis& stride,
                   Blend blend) {
  const Shape steps = stride.for_axes(2, "stride");
  move_cells(function, handle, from, to, blend, steps[0], steps[1]);
}

}  // namespace detail
/// @endcond

/// Maps every cell's (x, y, 1) by its image's matrix. theta is N x 2 x 3 and grid N x H x W x 2, both contiguous.
inline void affine_grid(const Handle& handle, const Input& theta, const Output& grid) {
  check(cudnnSpatialTfGridGeneratorForward(handle, detail::describe_grid(theta, grid), theta.data, grid.writable()));
}

/// The same, returning a grid of the given size.
template <TensorLike X>
TensorFor<X> affine_grid(const Handle& handle, const X& theta, int height, int width) {
  TensorFor<X> grid(handle, {theta.shape()[0], height, width, 2}, Storage{.zeroed = false});
  affine_grid(handle, theta, grid);
  return grid;
}

/// The gradient for theta.
inline void affine_grid_backward(const Handle& handle, const Input& dgrid, const Output& dtheta) {
  check(
      cudnnSpatialTfGridGeneratorBackward(handle, detail::describe_grid(dtheta, dgrid), dgrid.data, dtheta.writable()));
}

/// Interpolates x at each point of the grid. Outside the image, x is 0.
inline void sample(const Handle& handle, const Input& x, const Input& grid, const Output& y, Blend blend = {}) {
  detail::require_grid_for(y, grid, "grid");
  const detail::Scalars s(blend, y);
  check(cudnnSpatialTfSamplerForward(handle, SamplerDescriptor(y.type, y.shape), s.alpha, TensorDescriptor(x), x.data,
                                     grid.data, s.beta, TensorDescriptor(y), y.writable()));
}

/// The same, returning y.
template <TensorLike X>
TensorFor<X> sample(const Handle& handle, const X& x, const Input& grid) {
  auto y = detail::result_for(handle, x, {x.shape()[0], x.shape()[1], grid.shape[1], grid.shape[2]});
  sample(handle, x, grid, y);
  return y;
}

/// The options of sample_backward().
struct SampleBackward {
  bool deterministic = false;  ///< Uses tier 1 in place of tier 2, whose atomics add up dx in any order.
  Blend grid_blend = {};       ///< For dgrid.
};

/// The gradients for x and for the grid.
inline void sample_backward(const Handle& handle, const Input& x, const Input& grid, const Input& dy, const Output& dx,
                            const Output& dgrid, const SampleBackward& options = {}, Blend blend = {}) {
  detail::require_grid_for(dy, grid, "grid");
  detail::require_grid_for(dy, dgrid, "dgrid");
  const ScopedTier scope(handle, std::min(handle.tier(), options.deterministic ? 1 : 2));
  const detail::Scalars s(blend, dx), g(options.grid_blend, dx);
  check(cudnnSpatialTfSamplerBackward(handle, SamplerDescriptor(dy.type, dy.shape), s.alpha, TensorDescriptor(x),
                                      x.data, s.beta, TensorDescriptor(dx), dx.writable(), g.alpha,
                                      TensorDescriptor(dy), dy.data, grid.data, g.beta, dgrid.writable()));
}

/// The modes of `tierdnnResizeMode_t`.
enum class Interpolation { nearest = TIERDNN_RESIZE_NEAREST, bilinear = TIERDNN_RESIZE_BILINEAR };

/// Resizes each channel of x to y's height and width.
inline void resize(const Handle& handle, const Input& x, const Output& y, Interpolation mode = Interpolation::bilinear,
                   Blend blend = {}) {
  detail::move_cells(tierdnnResizeForward, handle, x, y, blend, tierdnnResizeMode_t(mode));
}

/// The same, returning images of the given size.
template <TensorLike X>
TensorFor<X> resize(const Handle& handle, const X& x, int height, int width,
                    Interpolation mode = Interpolation::bilinear) {
  auto y = detail::result_for(handle, x, {x.shape()[0], x.shape()[1], height, width});
  resize(handle, x, y, mode);
  return y;
}

/// The gradient for x.
inline void resize_backward(const Handle& handle, const Input& dy, const Output& dx,
                            Interpolation mode = Interpolation::bilinear, Blend blend = {}) {
  detail::move_cells(tierdnnResizeBackward, handle, dy, dx, blend, tierdnnResizeMode_t(mode));
}

/// Cuts each image into windows of y's height and width, and stacks them. It is batch_to_space()'s backward pass.
inline void space_to_batch(const Handle& handle, const Input& x, const Output& y, const PerAxis& stride,
                           Blend blend = {}) {
  detail::move_cells_by(tierdnnSpaceToBatchForward, handle, x, y, stride, blend);
}

/// The same, returning windows of the given size.
template <TensorLike X>
TensorFor<X> space_to_batch(const Handle& handle, const X& x, const PerAxis& window, const PerAxis& stride) {
  const Shape size = window.for_axes(2, "window"), steps = stride.for_axes(2, "stride");
  Shape shape{0, 0, 0, 0};
  int down = 0, across = 0;
  check(tierdnnGetSpaceToBatchOutputDim(TensorDescriptor(x), size[0], size[1], steps[0], steps[1], &shape[0], &shape[1],
                                        &shape[2], &shape[3], &down, &across));
  auto y = detail::result_for(handle, x, shape);
  space_to_batch(handle, x, y, stride);
  return y;
}

/// Puts windows back and sums their overlaps. It is space_to_batch()'s backward pass.
inline void batch_to_space(const Handle& handle, const Input& x, const Output& y, const PerAxis& stride,
                           Blend blend = {}) {
  detail::move_cells_by(tierdnnBatchToSpaceForward, handle, x, y, stride, blend);
}

/// `windows` counts an image's windows, down and across.
template <TensorLike X>
TensorFor<X> batch_to_space(const Handle& handle, const X& x, const PerAxis& windows, const PerAxis& stride) {
  const Shape counts = windows.for_axes(2, "windows"), steps = stride.for_axes(2, "stride");
  Shape shape{0, 0, 0, 0};
  check(tierdnnGetBatchToSpaceOutputDim(TensorDescriptor(x), counts[0], counts[1], steps[0], steps[1], &shape[0],
                                        &shape[1], &shape[2], &shape[3]));
  auto y = detail::result_for(handle, x, shape);
  batch_to_space(handle, x, y, stride);
  return y;
}

/// Puts x's cells `stride` apart in y, and leaves the cells between them alone.
inline void spread(const Handle& handle, const Input& x, const Output& y, const PerAxis& stride, Blend blend = {}) {
  detail::move_cells_by(tierdnnSpreadForward, handle, x, y, stride, blend);
}

/// The smallest result, with 0 between x's cells.
template <TensorLike X>
TensorFor<X> spread(const Handle& handle, const X& x, const PerAxis& stride) {
  const Shape steps = stride.for_axes(2, "stride");
  Shape shape{0, 0, 0, 0};
  check(tierdnnGetSpreadOutputDim(TensorDescriptor(x), steps[0], steps[1], &shape[0], &shape[1], &shape[2], &shape[3]));
  TensorFor<X> y(handle, shape, Storage{.layout = detail::layout_of(x)});
  spread(handle, x, y, stride);
  return y;
}

/// The gradient for x, which gathers those cells.
inline void spread_backward(const Handle& handle, const Input& dy, const Output& dx, const PerAxis& stride,
                            Blend blend = {}) {
  detail::move_cells_by(tierdnnSpreadBackward, handle, dy, dx, stride, blend);
}

}  // namespace v0
}  // namespace tierdnn
