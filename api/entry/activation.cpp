/// @file
/// Activation's descriptor and entry points.
#include "api/entry/activation.hpp"

namespace tierdnn {

Activation activation_of(cudnnActivationDescriptor_t activationDesc) {
  Activation f = settings_of(activationDesc, "activation");
  if (f.mode == CUDNN_ACTIVATION_SWISH) f.coef = activationDesc->swish_beta;
  return f;
}

}  // namespace tierdnn

using namespace tierdnn;

cudnnStatus_t cudnnCreateActivationDescriptor(cudnnActivationDescriptor_t* activationDesc) {
  return create(activationDesc);
}

cudnnStatus_t cudnnDestroyActivationDescriptor(cudnnActivationDescriptor_t activationDesc) {
  return destroy(activationDesc);
}

cudnnStatus_t cudnnSetActivationDescriptor(cudnnActivationDescriptor_t activationDesc, cudnnActivationMode_t mode,
                                           cudnnNanPropagation_t nanOption, double coef) {
  return entry([&] {
    REQUIRE_NON_NULL(activationDesc);
    require_enumerator(mode, TIERDNN_ACTIVATION_GELU_TANH, "mode");
    activationDesc->settings = {mode, propagates(nanOption), coef};
  });
}

cudnnStatus_t cudnnGetActivationDescriptor(cudnnActivationDescriptor_t activationDesc, cudnnActivationMode_t* mode,
                                           cudnnNanPropagation_t* nanOption, double* coef) {
  return entry([&] {
    const Activation f = settings_or_zeros(activationDesc, "activation");
    REQUIRE_NON_NULL(mode, nanOption, coef);
    *mode = f.mode;
    *nanOption = nan_option(f.propagate_nan);
    *coef = f.coef;
  });
}

cudnnStatus_t cudnnSetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t activationDesc, double swishBeta) {
  return entry([&] {
    REQUIRE_NON_NULL(activationDesc);
    activationDesc->swish_beta = swishBeta;
  });
}

cudnnStatus_t cudnnGetActivationDescriptorSwishBeta(cudnnActivationDescriptor_t activationDesc, double* swishBeta) {
  return entry([&] {
    REQUIRE_NON_NULL(activationDesc, swishBeta);
    *swishBeta = activationDesc->swish_beta;
  });
}

// [entry]
cudnnStatus_t cudnnActivationForward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                     const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                     cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    ActivationForward p{activation_of(activationDesc), bind_any("x", xDesc, x), bind_any("y", yDesc, y)};
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, p);
  });
}
// [entry]

cudnnStatus_t cudnnActivationBackward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                      const void* alpha, cudnnTensorDescriptor_t yDesc, const void* y,
                                      cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t xDesc,
                                      const void* x, const void* beta, cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    ActivationBackward p{activation_of(activationDesc), bind("x", xDesc, x), bind("y", yDesc, y),
                         bind("dy", dyDesc, dy), bind("dx", dxDesc, dx)};
    p.blend = blend_of(alpha, beta, p.dx.type);
    dispatch(handle, p);
  });
}
