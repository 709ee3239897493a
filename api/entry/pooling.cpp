/// @file
/// Pooling's descriptor and entry points.
#include "api/operations/pooling.hpp"

#include <climits>

#include "api/entry/tensor_operations.hpp"

using namespace tierdnn;

struct cudnnPoolingStruct : Descriptor<PoolingSettings> {};

namespace {

void set(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode, cudnnNanPropagation_t nanOption, int rank,
         const int* window, const int* pad, const int* stride) {
  REQUIRE_NON_NULL(poolingDesc);
  require_enumerator(mode, CUDNN_POOLING_MAX_DETERMINISTIC, "mode");
  poolingDesc->settings = {mode, propagates(nanOption), read_array(rank, 3, window, 1, "window"),
                           read_array(rank, 3, pad, INT_MIN, "pad"), read_array(rank, 3, stride, 1, "stride")};
}

Shape output_shape(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc, int rank) {
  const PoolingSettings& pool = settings_of(poolingDesc, "pooling");
  const Shape& x = settings_of(xDesc, "x").shape;
  require(x.rank == rank, "xDesc is {}, but the result has room for rank {}", x, rank);
  return pooled_shape(pool, x);
}

}  // namespace

cudnnStatus_t cudnnCreatePoolingDescriptor(cudnnPoolingDescriptor_t* poolingDesc) { return create(poolingDesc); }
cudnnStatus_t cudnnDestroyPoolingDescriptor(cudnnPoolingDescriptor_t poolingDesc) { return destroy(poolingDesc); }

cudnnStatus_t cudnnSetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nanOption, int windowH, int windowW, int padH, int padW,
                                          int strideH, int strideW) {
  return entry([&] {
    const std::array window{windowH, windowW}, pad{padH, padW}, stride{strideH, strideW};
    set(poolingDesc, mode, nanOption, 2, window.data(), pad.data(), stride.data());
  });
}

cudnnStatus_t cudnnSetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t mode,
                                          cudnnNanPropagation_t nanOption, int rank, const int window[],
                                          const int pad[], const int stride[]) {
  return entry([&] { set(poolingDesc, mode, nanOption, rank, window, pad, stride); });
}

cudnnStatus_t cudnnGetPooling2dDescriptor(cudnnPoolingDescriptor_t poolingDesc, cudnnPoolingMode_t* mode,
                                          cudnnNanPropagation_t* nanOption, int* windowH, int* windowW, int* padH,
                                          int* padW, int* strideH, int* strideW) {
  return entry([&] {
    const PoolingSettings pool = settings_or_zeros(poolingDesc, "pooling");
    require(pool.window.rank == 2 || !poolingDesc->settings, "the window is {}; use the Nd getter", pool.window);
    REQUIRE_NON_NULL(mode, nanOption, windowH, windowW, padH, padW, strideH, strideW);
    *mode = pool.mode;
    *nanOption = nan_option(pool.propagate_nan);
    write_each(pool.window, {windowH, windowW});
    write_each(pool.pad, {padH, padW});
    write_each(pool.stride, {strideH, strideW});
  });
}

cudnnStatus_t cudnnGetPoolingNdDescriptor(cudnnPoolingDescriptor_t poolingDesc, int capacity, cudnnPoolingMode_t* mode,
                                          cudnnNanPropagation_t* nanOption, int* rank, int window[], int pad[],
                                          int stride[]) {
  return entry([&] {
    const PoolingSettings pool = settings_or_zeros(poolingDesc, "pooling");
    REQUIRE_NON_NULL(mode, nanOption, rank, window, pad, stride);
    *mode = pool.mode;
    *nanOption = nan_option(pool.propagate_nan);
    *rank = pool.window.rank;
    write_array(pool.window, capacity, window);
    write_array(pool.pad, capacity, pad);
    write_array(pool.stride, capacity, stride);
  });
}

cudnnStatus_t cudnnGetPooling2dForwardOutputDim(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc,
                                                int* n, int* c, int* h, int* w) {
  return entry([&] {
    REQUIRE_NON_NULL(n, c, h, w);
    write_each(output_shape(poolingDesc, xDesc, 4), {n, c, h, w});
  });
}

cudnnStatus_t cudnnGetPoolingNdForwardOutputDim(cudnnPoolingDescriptor_t poolingDesc, cudnnTensorDescriptor_t xDesc,
                                                int rank, int dims[]) {
  return entry([&] {
    REQUIRE_NON_NULL(dims);
    write_array(output_shape(poolingDesc, xDesc, rank), rank, dims);
  });
}

cudnnStatus_t cudnnPoolingForward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                  cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    PoolingForward p{.x = bind_any("x", xDesc, x), .y = bind_any("y", yDesc, y)};
    const PoolingSettings& settings = settings_of(poolingDesc, "pooling");
    p.pool = pooling_of(settings, p.x, p.y);
    p.blend = blend_of(alpha, beta, p.y.type);
    p.x = crop(settings, p.x).image;
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnPoolingBackward(cudnnHandle_t handle, cudnnPoolingDescriptor_t poolingDesc, const void* alpha,
                                   cudnnTensorDescriptor_t yDesc, const void* y, cudnnTensorDescriptor_t dyDesc,
                                   const void* dy, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    PoolingBackward p{.dy = bind("dy", dyDesc, dy), .dx = bind("dx", dxDesc, dx)};
    const PoolingSettings& settings = settings_of(poolingDesc, "pooling");
    p.pool = pooling_of(settings, p.dx, p.dy);
    p.blend = blend_of(alpha, beta, p.dx.type);
    p.x = p.pool.is_max ? bind("x", xDesc, x) : bind("x", dxDesc, nullptr);
    if (yDesc != nullptr) require_alike(p.dy, {bind("y", yDesc, y)});

    const auto [image, margins] = crop(settings, p.dx);
    if (!margins.empty()) check_memory(p);  // Before anything is written.
    for (const Tensor& margin : margins) {  // No window reaches these, so their gradient is 0.
      p.blend.beta == 0 ? fill(handle, margin, 0) : scale(handle, margin, p.blend.beta);
    }
    p.dx = image;
    p.x = crop(settings, p.x).image;
    dispatch(handle, p);
  });
}
