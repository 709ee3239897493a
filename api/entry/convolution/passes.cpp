/// @file
/// The entry points that compute: the three passes, the fused pass, the bias gradient and im2col.
#include "api/entry/convolution/passes.hpp"

#include "api/entry/activation.hpp"

using namespace tierdnn;

namespace {

template <class Problem>
void run_pass(cudnnHandle_t handle, const ConvolutionArguments& given, const void* alpha, const void* beta, int algo,
              Workspace workspace) {
  with_problem<Problem>(given, [&](auto& p) {
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, call_for(p, algo, workspace));
  });
}

void describe(ProblemLine& line, const FusedConvolution& p) {
  describe_convolution(line.start("conv_fused"), p.conv, p.x);
  describe_activation(line.add(p.blend).add("residual", p.z_scale), p.f);
}

void describe(ProblemLine& line, const ConvolutionBackwardBias& p) {
  line.start("conv_backward_bias").add("x", p.dy.shape).add(p.blend);
}

void describe(ProblemLine& line, const Im2Col& p) { describe_convolution(line.start("im2col"), p.conv, p.x); }

}  // namespace

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                      const void* x, cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
                                      void* workspace, size_t workspaceBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    run_pass<ConvolutionForward>(handle, {convDesc, xDesc, wDesc, yDesc, x, w, y}, alpha, beta, algo,
                                 {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void* alpha1, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnFilterDescriptor_t wDesc, const void* w, cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
    void* workspace, size_t workspaceBytes, const void* alpha2, cudnnTensorDescriptor_t zDesc, const void* z,
    cudnnTensorDescriptor_t biasDesc, const void* bias, cudnnActivationDescriptor_t activationDesc,
    cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    FusedConvolution p{validate<ConvolutionForward>({convDesc, xDesc, wDesc, yDesc, x, w, y}), bind("z", zDesc, z), 0,
                       bind("bias", biasDesc, bias), activation_of(activationDesc)};
    require_alike(p.y, {p.z});
    require_per_channel(p.bias, p.y);
    require_same_type(p.y, p.bias);
    require_enumerator(algo, CUDNN_CONVOLUTION_FWD_ALGO_COUNT - 1, "algo");
    p.blend.alpha = scalar_of(alpha1, p.y.type, "alpha1");
    p.z_scale = scalar_of(alpha2, p.y.type, "alpha2");

    Call call(p,
              {reads(p.x), reads(p.w), p.z_scale == 0 ? reads(p.z).if_given() : reads(p.z), reads(p.bias), writes(p.y)},
              describe);
    call.algorithm = algo;
    call.workspace = {workspace, workspaceBytes};
    dispatch(handle, call);
  });
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha, cudnnFilterDescriptor_t wDesc,
                                           const void* w, cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionBwdDataAlgo_t algo,
                                           void* workspace, size_t workspaceBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    run_pass<ConvolutionBackwardData>(handle, {convDesc, dxDesc, wDesc, dyDesc, dx, w, dy}, alpha, beta, algo,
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
    run_pass<ConvolutionBackwardFilter>(handle, {convDesc, xDesc, dwDesc, dyDesc, x, dw, dy}, alpha, beta, algo,
                                        {workspace, workspaceBytes});
  });
}

cudnnStatus_t cudnnConvolutionBackwardBias(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t dyDesc,
                                           const void* dy, const void* beta, cudnnTensorDescriptor_t dbDesc, void* db) {
  return entry([&] {
    ConvolutionBackwardBias p{.dy = bind("dy", dyDesc, dy), .db = bind("db", dbDesc, db)};
    require_per_channel(p.db, p.dy);
    require_same_type(p.dy, p.db);
    p.planes = planes_of(p.dy.shape);
    p.blend = blend_of(alpha, beta, p.db.type);
    dispatch(handle, {p, {reads(p.dy), writes(p.db)}, describe});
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
    dispatch(handle, {p, {reads(p.x), writes(p.columns).plain()}, describe});
  });
}
