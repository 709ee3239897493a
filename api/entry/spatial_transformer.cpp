/// @file
/// The spatial transformer's descriptor and entry points.
#include "api/contract/problems/spatial_transformer.hpp"

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

/// The sampled output, without strides.
struct cudnnSpatialTransformerStruct : Descriptor<Tensor> {};

namespace {

Tensor grid_for(const char* name, const Tensor& y, const void* data) {
  return packed(name, y.type, {y.shape[0], y.shape[2], y.shape[3], 2}, data);
}

Tensor theta_for(const char* name, const Tensor& y, const void* data) {
  return packed(name, y.type, {y.shape[0], 2, 3}, data);
}

Sampler sampler_of(cudnnSpatialTransformerDescriptor_t stDesc, const Tensor& x, const Tensor& y) {
  require_alike(bind("st", stDesc, nullptr), {y});
  return {x.shape[0], x.shape[1], to_point(x.shape, 2, 1), to_point(y.shape, 2, 1)};
}

}  // namespace

cudnnStatus_t cudnnCreateSpatialTransformerDescriptor(cudnnSpatialTransformerDescriptor_t* stDesc) {
  return create(stDesc);
}
cudnnStatus_t cudnnDestroySpatialTransformerDescriptor(cudnnSpatialTransformerDescriptor_t stDesc) {
  return destroy(stDesc);
}

cudnnStatus_t cudnnSetSpatialTransformerNdDescriptor(cudnnSpatialTransformerDescriptor_t stDesc,
                                                     cudnnSamplerType_t samplerType, cudnnDataType_t dataType, int rank,
                                                     const int dims[]) {
  return entry([&] {
    REQUIRE_NON_NULL(stDesc);
    require_enumerator(samplerType, CUDNN_SAMPLER_BILINEAR, "samplerType");
    require_floating_point(dataType, "dataType");
    const Shape shape = read_array(rank, max_rank, dims, 1, "dims");
    require_support(rank == 4, "dims is {}, but the transformer takes only rank 4", shape);
    require_countable(shape, "dims");
    stDesc->settings = {dataType, shape};
  });
}

cudnnStatus_t cudnnSpatialTfGridGeneratorForward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t stDesc,
                                                 const void* theta, void* grid) {
  return entry([&] {
    const Tensor& y = settings_of(stDesc, "st");
    dispatch(handle,
             GridForward{y.shape[0], to_point(y.shape, 2, 1), theta_for("theta", y, theta), grid_for("grid", y, grid)});
  });
}

cudnnStatus_t cudnnSpatialTfGridGeneratorBackward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t stDesc,
                                                  const void* dgrid, void* dtheta) {
  return entry([&] {
    const Tensor& y = settings_of(stDesc, "st");
    dispatch(handle, GridBackward{y.shape[0], to_point(y.shape, 2, 1), grid_for("dgrid", y, dgrid),
                                  theta_for("dtheta", y, dtheta)});
  });
}

cudnnStatus_t cudnnSpatialTfSamplerForward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t stDesc,
                                           const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                           const void* grid, const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    SamplerForward p{.x = bind("x", xDesc, x), .y = bind("y", yDesc, y)};
    p.sampler = sampler_of(stDesc, p.x, p.y);
    p.grid = grid_for("grid", p.y, grid);
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnSpatialTfSamplerBackward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t stDesc,
                                            const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                            const void* beta, cudnnTensorDescriptor_t dxDesc, void* dx,
                                            const void* gridAlpha, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                            const void* grid, const void* gridBeta, void* dgrid) {
  return entry([&] {
    SamplerBackward p{.x = bind("x", xDesc, x), .dy = bind("dy", dyDesc, dy), .dx = bind("dx", dxDesc, dx)};
    p.sampler = sampler_of(stDesc, p.x, p.dy);
    p.grid = grid_for("grid", p.dy, grid);
    p.dgrid = grid_for("dgrid", p.dy, dgrid);
    p.blend = blend_of(alpha, beta, p.x.type);
    p.grid_blend = blend_of(gridAlpha, gridBeta, p.x.type);
    dispatch(handle, p);
  });
}
