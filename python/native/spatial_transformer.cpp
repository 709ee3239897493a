/// @file
/// The spatial transformer, for Python.
#include "python/native/call.hpp"

namespace tierdnn::python {
namespace {

Shape sampled_shape(const Input& x, const Input& grid) {
  require_rank(x.shape, "x", 4, 4);
  require_rank(grid.shape, "grid", 4, 4);
  detail::require_shape(grid, "grid", {x.shape[0], grid.shape[1], grid.shape[2], 2});
  return {x.shape[0], x.shape[1], grid.shape[1], grid.shape[2]};
}

const Bindings spatial_transformer_bindings([](nb::module_& module) {
  module.def("affine_grid", [](nb::handle theta_given, nb::handle size_given) {
    Call call;
    const Array theta = call.read(theta_given, "theta", Need::row_major);
    detail::require_shape(theta, "theta", {theta.shape[0], 2, 3});
    const Shape size = numbers_of(size_given, "size", 2);
    const Result grid = call.result(theta.type, {theta.shape[0], size[0], size[1], 2});
    call.run([&] { affine_grid(call.handle(), theta, grid); });
    return grid.object;
  });

  module.def("affine_grid_backward", [](nb::handle dgrid_given) {
    Call call;
    const Array dgrid = call.read(dgrid_given, "dgrid", Need::row_major);
    require_rank(dgrid.shape, "dgrid", 4, 4);
    const Result dtheta = call.result(dgrid.type, {dgrid.shape[0], 2, 3});
    call.run([&] { affine_grid_backward(call.handle(), dgrid, dtheta); });
    return dtheta.object;
  });

  module.def("sample", [](nb::handle x_given, nb::handle grid_given) {
    Call call;
    const Array x = call.read(x_given, "x"), grid = call.read(grid_given, "grid", Need::row_major);
    const Result y = call.result_for(x, sampled_shape(x, grid));
    call.run([&] { sample(call.handle(), x, grid, y); });
    return y.object;
  });

  module.def("sample_backward", [](nb::handle x_given, nb::handle grid_given, nb::handle dy_given, bool deterministic) {
    Call call;
    const Array x = call.read(x_given, "x"), grid = call.read(grid_given, "grid", Need::row_major);
    const Array dy = call.read(dy_given, "dy", sampled_shape(x, grid));
    const Result dx = call.result_for(x), dgrid = call.result(grid.type, grid.shape);
    call.run([&] { sample_backward(call.handle(), x, grid, dy, dx, dgrid, {deterministic}); });
    return nb::make_tuple(dx.object, dgrid.object);
  });
});

}  // namespace
}  // namespace tierdnn::python
