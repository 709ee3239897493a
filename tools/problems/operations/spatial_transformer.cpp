/// @file
/// Problem lines for the spatial transformer's two halves.
#include "tools/problems/operations.hpp"

namespace tierdnn::tools {
namespace {

cudnnSpatialTransformerDescriptor_t transformer_for(Trial& t, const Dims& y) {
  cudnnSpatialTransformerDescriptor_t desc = NEW_DESCRIPTOR(t, SpatialTransformer);
  CALL(t.library, cudnnSetSpatialTransformerNdDescriptor, desc, CUDNN_SAMPLER_BILINEAR, t.type, 4, y.data());
  return desc;
}

Dims grid_for(const Dims& y) { return {y[0], y[2], y[3], 2}; }

Work grid(Trial& t) {
  const Dims y = t.line.integers("y", 4), theta_dims{y[0], 2, 3};
  cudnnSpatialTransformerDescriptor_t desc = transformer_for(t, y);
  if (!t.line.flag("backward")) {
    void* theta = t.input("theta", theta_dims, {.layout = "nchw"}).data;
    void* grid = t.output("grid", grid_for(y), {"unset", "nchw"}).data;
    return {"grid_forward",
            {[=, &t] { CALL(t.library, cudnnSpatialTfGridGeneratorForward, t.handle, desc, theta, grid); }}};
  }
  void* dgrid = t.input("dgrid", grid_for(y), {.layout = "nchw"}).data;
  void* dtheta = t.output("dtheta", theta_dims, {"unset", "nchw"}).data;
  return {"grid_backward",
          {[=, &t] { CALL(t.library, cudnnSpatialTfGridGeneratorBackward, t.handle, desc, dgrid, dtheta); }}};
}

Work sampler(Trial& t) {
  const Scalars s(t);
  const Dims x_dims = t.line.integers("x", 4), to = t.line.integers("to", 2),
             y_dims{x_dims[0], x_dims[1], to[0], to[1]};
  cudnnSpatialTransformerDescriptor_t desc = transformer_for(t, y_dims);
  const Argument x = t.input("x", x_dims);
  void* grid = t.input("grid", grid_for(y_dims), {"narrow", "nchw"}).data;

  if (!t.line.flag("backward")) {
    const Argument y = t.output("y", y_dims);
    return {"sampler_forward", {[=, &t] {
              CALL(t.library, cudnnSpatialTfSamplerForward, t.handle, desc, s.alpha, x.desc, x.data, grid, s.beta,
                   y.desc, y.data);
            }}};
  }
  const Scalars gs(t, "grid_");
  const Argument dy = t.input("dy", y_dims, {.data = "normal"}), dx = t.output("dx", x_dims);
  const char* prior = t.line.number("grid_beta", 0) == 0 ? "unset" : "normal";
  void* dgrid = t.output("dgrid", grid_for(y_dims), {prior, "nchw"}).data;
  return {"sampler_backward", {[=, &t] {
            CALL(t.library, cudnnSpatialTfSamplerBackward, t.handle, desc, s.alpha, x.desc, x.data, s.beta, dx.desc,
                 dx.data, gs.alpha, dy.desc, dy.data, grid, gs.beta, dgrid);
          }}};
}

}  // namespace

Lines spatial_transformer_lines() { return {{"grid", grid}, {"sampler", sampler}}; }

}  // namespace tierdnn::tools
