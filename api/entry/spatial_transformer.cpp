/// @file
/// The spatial transformer's descriptor and entry points.
#include "api/contract/problems/spatial_transformer.hpp"

#include "api/entry/operation.hpp"

using namespace tierdnn;

/// The sampled output, without strides.
struct cudnnSpatialTransformerStruct : Descriptor<Tensor> {};

namespace {

Tensor grid_for(const char* name, const Tensor& y, const void* data) {
  return packed(name, y.type, {y.shape[0], y.shape[2], y.shape[3], 2}, data);
}

GridForward grid_problem(cudnnSpatialTransformerDescriptor_t stDesc, const char* theta_name, const void* theta,
                         const char* grid_name, const void* grid) {
  const Tensor& y = settings_of(stDesc, "st");
  return {y.shape[0], to_point(y.shape, 2, 1), packed(theta_name, y.type, {y.shape[0], 2, 3}, theta),
          grid_for(grid_name, y, grid)};
}

Sampler sampler_of(cudnnSpatialTransformerDescriptor_t stDesc, const Tensor& x, const Tensor& y) {
  require_alike(bind("st", stDesc, nullptr), {y});
  require_same_images(x, y);
  return {x.shape[0], x.shape[1], to_point(x.shape, 2, 1), to_point(y.shape, 2, 1)};
}

template <class Problem>
void describe_grid(ProblemLine& line, const Problem& p) {
  line.start("grid").add("y", Shape{p.N, 1, p.P.h, p.P.w}).flag("backward", std::is_same_v<Problem, GridBackward>);
}

template <class Problem>
void describe_sampler(ProblemLine& line, const Problem& p) {
  line.start("sampler").add("x", p.x.shape).add("to", p.sampler.P, 2).add(p.blend);
  if constexpr (std::is_same_v<Problem, SamplerBackward>) line.flag("backward", true).add(p.grid_blend, "grid_");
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
    GridForward p = grid_problem(stDesc, "theta", theta, "grid", grid);
    dispatch(handle, {p, {reads(p.theta).plain(), writes(p.grid).plain()}, describe_grid});
  });
}

cudnnStatus_t cudnnSpatialTfGridGeneratorBackward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t stDesc,
                                                  const void* dgrid, void* dtheta) {
  return entry([&] {
    const GridForward shapes = grid_problem(stDesc, "dtheta", dtheta, "dgrid", dgrid);
    GridBackward p{shapes.N, shapes.P, shapes.grid, shapes.theta};
    dispatch(handle, {p, {reads(p.dgrid).plain(), writes(p.dtheta).plain()}, describe_grid});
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
    require_apart(p.y, {p.x});
    dispatch(handle, {p, {reads(p.x), reads(p.grid).plain(), writes(p.y)}, describe_sampler});
  });
}

cudnnStatus_t cudnnSpatialTfSamplerBackward(cudnnHandle_t handle, cudnnSpatialTransformerDescriptor_t stDesc,
                                            const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                            const void* beta, cudnnTensorDescriptor_t dxDesc, void* dx,
                                            const void* gridAlpha, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                            const void* grid, const void* gridBeta, void* dgrid) {
  return entry([&] {
    SamplerBackward p{.x = bind("x", xDesc, x), .dy = bind("dy", dyDesc, dy), .dx = bind("dx", dxDesc, dx)};
    require_alike(p.x, {p.dx});
    p.sampler = sampler_of(stDesc, p.x, p.dy);
    p.grid = grid_for("grid", p.dy, grid);
    p.dgrid = grid_for("dgrid", p.dy, dgrid);
    p.blend = blend_of(alpha, beta, p.x.type);
    p.grid_blend = blend_of(gridAlpha, gridBeta, p.x.type);
    require_apart(p.dx, {p.x, p.dy});
    require_apart(p.dgrid, {p.grid});
    dispatch(
        handle,
        {p, {reads(p.x), reads(p.grid).plain(), reads(p.dy), writes(p.dx), writes(p.dgrid).plain()}, describe_sampler});
  });
}
