/// @file
/// The entry points that compute: the three passes, the bias gradient and im2col.
#include "api/entry/convolution/passes.hpp"

using namespace tierdnn;

AnyProblem tierdnn::problem_of(Pass pass, const ConvolutionArguments& given, Blend blend) {
  if (pass == Pass::backward_data) {
    const Tensor dx = bind("dx", given.xDesc, given.x), w = bind("w", given.wDesc, given.w),
                 dy = bind("dy", given.yDesc, given.y);
    return ConvolutionBackwardData{convolution_of(given.convDesc, dx, w), w, dy, dx, blend};
  }
  if (pass == Pass::backward_filter) {
    const Tensor x = bind("x", given.xDesc, given.x), dw = bind("dw", given.wDesc, given.w),
                 dy = bind("dy", given.yDesc, given.y);
    return ConvolutionBackwardFilter{convolution_of(given.convDesc, x, dw), x, dy, dw, blend};
  }
  const Tensor x = bind_any("x", given.xDesc, given.x);
  if (is_integer(x.type)) {
    const Tensor w = bind_any("w", given.wDesc, given.w), y = bind_any("y", given.yDesc, given.y);
    return IntegerConvolution{convolution_of(given.convDesc, x, w), x, w, y, blend};
  }
  const Tensor w = bind("w", given.wDesc, given.w), y = bind("y", given.yDesc, given.y);
  return ConvolutionForward{convolution_of(given.convDesc, x, w), x, w, y, blend};
}

namespace {

void run_pass(Pass pass, cudnnHandle_t handle, const ConvolutionArguments& given, const void* alpha, const void* beta,
              int algo, Workspace workspace) {
  const cudnnDataType_t type = settings_of(given.yDesc, pass == Pass::forward ? "y" : "dy").type;
  const AnyProblem problem = problem_of(pass, given, blend_of(alpha, beta, type));
  require_enumerator(algo, algorithm_count(pass) - 1, "algo");
  dispatch(handle, problem, workspace, algo);
}

}  // namespace

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                      const void* x, cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void* workspace, size_t workspaceBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    run_pass(Pass::forward, handle, {convDesc, xDesc, wDesc, yDesc, x, w, y}, alpha, beta, algo,
             {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, cudnnFilterDescriptor_t wDesc,
                                           const void* w, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionBwdDataAlgo_t algo,
                                           void* workspace, size_t workspaceBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    run_pass(Pass::backward_data, handle, {convDesc, dxDesc, wDesc, dyDesc, dx, w, dy}, alpha, beta, algo,
             {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                             const void* x, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void* workspace,
                                             size_t workspaceBytes, const void* beta, cudnnFilterDescriptor_t dwDesc,
                                             void* dw) {
  return entry([&] {
    run_pass(Pass::backward_filter, handle, {convDesc, xDesc, dwDesc, dyDesc, x, dw, dy}, alpha, beta, algo,
             {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnConvolutionBackwardBias(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t dyDesc,
                                           const void* dy, const void* beta, cudnnTensorDescriptor_t dbDesc, void* db) {
  return entry([&] {
    ConvolutionBackwardBias p{.dy = bind("dy", dyDesc, dy), .db = bind("db", dbDesc, db)};
    p.planes = planes_of(p.dy.shape);
    p.blend = blend_of(alpha, beta, p.db.type);
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnIm2Col(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
                          cudnnFilterDescriptor_t wDesc, cudnnConvolutionDescriptor_t convDesc, void* columns) {
  return entry([&] {
    Im2Col p{.x = bind("x", xDesc, x)};
    const Convolution& conv = p.conv = convolution_of(convDesc, p.x, bind("w", wDesc, nullptr));
    const Shape shape{conv.C, conv.R.d, conv.R.h, conv.R.w, conv.N, conv.P.d, conv.P.h, conv.P.w};
    require_countable(shape, "the matrix");
    p.columns = packed("columns", p.x.type, shape, columns);
    dispatch(handle, p);
  });
}
