/// @file
/// The forward pass with an epilogue: cuDNN's call with its three steps, and ours with any.
#include "api/entry/activation.hpp"
#include "api/entry/convolution/descriptor.hpp"
#include "api/entry/epilogue.hpp"

using namespace tierdnn;

namespace {

FusedConvolution fused_of(cudnnConvolutionDescriptor_t convDesc, const Tensor& x, const Tensor& w, const Tensor& y,
                          const tierdnnEpilogue_t* epilogue) {
  return {convolution_of(convDesc, x, w), x, w, y, epilogue_of(epilogue, y, with_trailing_axes)};
}

}  // namespace

cudnnStatus_t cudnnConvolutionBiasActivationForward(
    cudnnHandle_t handle, const void* alpha1, cudnnTensorDescriptor_t xDesc, const void* x,
    cudnnFilterDescriptor_t wDesc, const void* w, cudnnConvolutionDescriptor_t convDesc, cudnnConvolutionFwdAlgo_t algo,
    void* workspace, size_t workspaceBytes, const void* alpha2, cudnnTensorDescriptor_t zDesc, const void* z,
    cudnnTensorDescriptor_t biasDesc, const void* bias, cudnnActivationDescriptor_t activationDesc,
    cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    FusedConvolution p = fused_of(convDesc, bind("x", xDesc, x), bind("w", wDesc, w), bind("y", yDesc, y), nullptr);
    require_valid(p);  // z and the bias are held against y, so a fault in y must be found first.
    const Tensor residual = bind("z", zDesc, z), offsets = bind("bias", biasDesc, bias);
    require_same_type(p.x, p.y);
    require_alike(p.y, {residual});
    require_per_channel(offsets, p.y);
    require_same_type(p.y, offsets);
    require_enumerator(algo, CUDNN_CONVOLUTION_FWD_ALGO_COUNT - 1, "algo");

    Tensor per_channel = offsets;  // cuDNN takes a bias of any rank.
    per_channel.shape = {1, p.conv.K};
    p.epilogue.alpha = scalar_of(alpha1, p.y.type, "alpha1");
    p.epilogue.append({Pointwise::Kind::add, residual, scalar_of(alpha2, p.y.type, "alpha2")});
    p.epilogue.append({Pointwise::Kind::add, with_trailing_axes(per_channel, p.y.shape.rank)});
    p.epilogue.append({.kind = Pointwise::Kind::activation, .f = activation_of(activationDesc)});
    dispatch(handle, p, {workspace, workspaceBytes}, algo);
  });
}

cudnnStatus_t tierdnnGetFusedConvolutionWorkspaceSize(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc,
                                                      cudnnFilterDescriptor_t wDesc,
                                                      cudnnConvolutionDescriptor_t convDesc,
                                                      const tierdnnEpilogue_t* epilogue, cudnnTensorDescriptor_t yDesc,
                                                      size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    *bytes = workspace_for(*handle, fused_of(convDesc, bind("x", xDesc, nullptr), bind("w", wDesc, nullptr),
                                             bind("y", yDesc, nullptr), epilogue));
  });
}

cudnnStatus_t tierdnnFusedConvolution(cudnnHandle_t handle, cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc, const tierdnnEpilogue_t* epilogue,
                                      void* workspace, size_t workspaceBytes, cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    const FusedConvolution p =
        fused_of(convDesc, bind("x", xDesc, x), bind("w", wDesc, w), bind("y", yDesc, y), epilogue);
    require_apart(p.y, {p.x, p.w});
    dispatch(handle, p, {workspace, workspaceBytes});
  });
}
