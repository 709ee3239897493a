/// @file
/// The entry points of the reshapes that cuDNN lacks.
#include "api/operations/reshape.hpp"

#include "api/entry/tensor_operations.hpp"
#include "api/include/tierdnn.h"

using namespace tierdnn;

namespace {

Point positive(const char* name, int h, int w) {
  require(h >= 1 && w >= 1, "{} is {}x{}, but each must be at least 1", name, h, w);
  return {1, h, w};
}

template <class Problem>
void tile(cudnnHandle_t handle, int strideH, int strideW, const void* alpha, const void* beta, const Tensor& images,
          const Tensor& windows) {
  Problem p{{tiling_of(images, image_size(windows), positive("the stride", strideH, strideW)), images, windows,
             blend_of(alpha, beta, images.type)}};
  require_valid(p);          // A message has the caller's names,
  p.images.name = "images";  // but a trace is the same for either of the two calls that lead here.
  p.windows.name = "windows";
  dispatch(handle, p);
}

Resize resize_of(tierdnnResizeMode_t mode, const Tensor& x, const Tensor& y) {
  require_enumerator(mode, TIERDNN_RESIZE_BILINEAR, "mode");
  return {x.shape[0], x.shape[1], image_size(x), image_size(y), mode == TIERDNN_RESIZE_BILINEAR};
}

Point spread_size(const Tensor& small, int strideH, int strideW) {
  return extent(image_size(small), positive("the stride", strideH, strideW), {1, 1, 1});
}

// [spread]
/// The cells of `large` that `small` is spread to are a tensor too: the same memory, in longer strides.
Tensor spread_cells(const Tensor& small, Tensor large, int strideH, int strideW) {
  const Point needed = spread_size(small, strideH, strideW);
  require_same_images(small, large);
  require(inside(needed - 1, image_size(large)), "{}Desc is {}, but with stride {}x{}, {}Desc, {}, covers {}x{}",
          large.name, large.shape, strideH, strideW, small.name, small.shape, needed.h, needed.w);
  large.shape = small.shape;
  if (small.shape[2] > 1) large.strides[2] *= strideH;
  if (small.shape[3] > 1) large.strides[3] *= strideW;
  return large;
}
// [spread]

}  // namespace

cudnnStatus_t tierdnnGetSpaceToBatchOutputDim(cudnnTensorDescriptor_t xDesc, int windowH, int windowW, int strideH,
                                              int strideW, int* n, int* c, int* h, int* w, int* down, int* across) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w, down, across);
    const Tiling tiling = tiling_of(bind("x", xDesc, nullptr), positive("the window", windowH, windowW),
                                    positive("the stride", strideH, strideW));
    write_each(windows_shape(tiling), {n, c, h, w});
    write_each(last_axes(tiling.count, 2), {down, across});
  });
}

cudnnStatus_t tierdnnSpaceToBatchForward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                         cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                         cudnnTensorDescriptor_t yDesc, void* y) {
  return entry(
      [&] { tile<SpaceToBatch>(handle, strideH, strideW, alpha, beta, bind("x", xDesc, x), bind("y", yDesc, y)); });
}

cudnnStatus_t tierdnnSpaceToBatchBackward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                          cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                          cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    tile<BatchToSpace>(handle, strideH, strideW, alpha, beta, bind("dx", dxDesc, dx), bind("dy", dyDesc, dy));
  });
}

cudnnStatus_t tierdnnGetBatchToSpaceOutputDim(cudnnTensorDescriptor_t xDesc, int down, int across, int strideH,
                                              int strideW, int* n, int* c, int* h, int* w) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w);
    const Tensor x = bind("x", xDesc, nullptr);
    const Point count = positive("the number of windows", down, across);
    require(x.shape[0] % volume(count) == 0, "xDesc is {}, but its batch must be a multiple of {}x{} windows", x.shape,
            down, across);
    const Point size = extent(count, positive("the stride", strideH, strideW), image_size(x));
    write_each({x.shape[0] / down / across, x.shape[1], size.h, size.w}, {n, c, h, w});
  });
}

cudnnStatus_t tierdnnBatchToSpaceForward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                         cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                         cudnnTensorDescriptor_t yDesc, void* y) {
  return entry(
      [&] { tile<BatchToSpace>(handle, strideH, strideW, alpha, beta, bind("y", yDesc, y), bind("x", xDesc, x)); });
}

cudnnStatus_t tierdnnBatchToSpaceBackward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                          cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                          cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    tile<SpaceToBatch>(handle, strideH, strideW, alpha, beta, bind("dy", dyDesc, dy), bind("dx", dxDesc, dx));
  });
}

cudnnStatus_t tierdnnGetResizeOutputDim(cudnnTensorDescriptor_t xDesc, int height, int width, int* n, int* c, int* h,
                                        int* w) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w);
    const Tensor x = bind("x", xDesc, nullptr);
    image_size(x);
    const Point size = positive("the new size", height, width);
    write_each({x.shape[0], x.shape[1], size.h, size.w}, {n, c, h, w});
  });
}

cudnnStatus_t tierdnnResizeForward(cudnnHandle_t handle, tierdnnResizeMode_t mode, const void* alpha,
                                   cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    ResizeForward p{.x = bind("x", xDesc, x), .y = bind("y", yDesc, y)};
    p.resize = resize_of(mode, p.x, p.y);
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, p);
  });
}

cudnnStatus_t tierdnnResizeBackward(cudnnHandle_t handle, tierdnnResizeMode_t mode, const void* alpha,
                                    cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                    cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    ResizeBackward p{.dy = bind("dy", dyDesc, dy), .dx = bind("dx", dxDesc, dx)};
    p.resize = resize_of(mode, p.dx, p.dy);
    p.blend = blend_of(alpha, beta, p.dx.type);
    dispatch(handle, p);
  });
}

cudnnStatus_t tierdnnGetSpreadOutputDim(cudnnTensorDescriptor_t xDesc, int strideH, int strideW, int* n, int* c, int* h,
                                        int* w) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w);
    const Tensor x = bind("x", xDesc, nullptr);
    const Point size = spread_size(x, strideH, strideW);
    write_each({x.shape[0], x.shape[1], size.h, size.w}, {n, c, h, w});
  });
}

cudnnStatus_t tierdnnDeriveSpreadDescriptor(cudnnTensorDescriptor_t cellsDesc, cudnnTensorDescriptor_t xDesc,
                                            cudnnTensorDescriptor_t yDesc, int strideH, int strideW) {
  return entry([&] {
    REQUIRE_NON_NULL(cellsDesc);
    cellsDesc->settings = spread_cells(bind("x", xDesc, nullptr), bind("y", yDesc, nullptr), strideH, strideW);
  });
}

cudnnStatus_t tierdnnSpreadForward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                   cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    const Tensor small = bind("x", xDesc, x);
    transform(handle, alpha, small, beta, spread_cells(small, bind("y", yDesc, y), strideH, strideW));
  });
}

cudnnStatus_t tierdnnSpreadBackward(cudnnHandle_t handle, int strideH, int strideW, const void* alpha,
                                    cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                    cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    const Tensor small = bind("dx", dxDesc, dx);
    transform(handle, alpha, spread_cells(small, bind("dy", dyDesc, dy), strideH, strideW), beta, small);
  });
}
