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
    p.blend = blend_of(alpha, beta, Pass<Problem>::image(p).type);
    dispatch(handle, call_for(p, algo, workspace));
  });
}

void describe(ProblemLine& line, const FusedConvolution& p) {
  describe_convolution(line.start("conv_fused"), p.conv, p.x);
  describe_activation(line.add(Blend{p.epilogue.alpha}).add("residual", p.epilogue.steps[0].scale),
                      p.epilogue.steps[2].f);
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
    FusedConvolution p = validate<FusedConvolution>({convDesc, xDesc, wDesc, yDesc, x, w, y});
    p.epilogue.append({Pointwise::Kind::add, bind("z", zDesc, z)});
    p.epilogue.append({Pointwise::Kind::add, bind("bias", biasDesc, bias)});
    p.epilogue.append({.kind = Pointwise::Kind::activation, .f = activation_of(activationDesc)});
    Pointwise& residual = p.epilogue.steps[0];
    Tensor& offsets = p.epilogue.steps[1].operand;
    require_alike(p.y, {residual.operand});
    require_per_channel(offsets, p.y);
    require_same_type(p.y, offsets);
    require_enumerator(algo, CUDNN_CONVOLUTION_FWD_ALGO_COUNT - 1, "algo");
    p.epilogue.alpha = scalar_of(alpha1, p.y.type, "alpha1");
    residual.scale = scalar_of(alpha2, p.y.type, "alpha2");

    const Operand reads_z = residual.scale == 0 ? reads(residual.operand).if_given() : reads(residual.operand);
    Call call(p, {reads(p.x), reads(p.w), reads_z, reads(offsets), writes(p.y)}, describe);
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
