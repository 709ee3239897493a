/// @file
/// The descriptor and the entry points of LRN and divisive normalisation.
#include "api/operations/local_norm.hpp"

#include <cmath>

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

struct cudnnLRNStruct : Descriptor<LocalNorm> {
  cudnnLRNStruct() : Descriptor{LocalNorm{5, 1e-4, 0.75, 2}} {}
};

namespace {

LrnProblem lrn_of(cudnnLRNDescriptor_t normDesc, cudnnLRNMode_t mode, const Tensor& x, const void* alpha,
                  const void* beta) {
  require_enumerator(mode, CUDNN_LRN_CROSS_CHANNEL_DIM1, "mode");
  return {settings_of(normDesc, "norm"), planes_of(x.shape), x, blend_of(alpha, beta, x.type)};
}

DivisiveNormProblem divisive_norm_of(cudnnLRNDescriptor_t normDesc, cudnnDivNormMode_t mode, const Tensor& x,
                                     const Tensor& means, const void* alpha, const void* beta) {
  require_enumerator(mode, CUDNN_DIVNORM_PRECOMPUTED_MEANS, "mode");
  return {divisive_norm_over(settings_of(normDesc, "norm"), x), x, means, blend_of(alpha, beta, x.type)};
}

}  // namespace

cudnnStatus_t cudnnCreateLRNDescriptor(cudnnLRNDescriptor_t* normDesc) { return create(normDesc); }
cudnnStatus_t cudnnDestroyLRNDescriptor(cudnnLRNDescriptor_t normDesc) { return destroy(normDesc); }

cudnnStatus_t cudnnSetLRNDescriptor(cudnnLRNDescriptor_t normDesc, unsigned n, double a, double b, double k) {
  return entry([&] {
    REQUIRE_NON_NULL(normDesc);
    require(n >= CUDNN_LRN_MIN_N && n <= CUDNN_LRN_MAX_N, "n is {}, but must be {} to {}", n, CUDNN_LRN_MIN_N,
            CUDNN_LRN_MAX_N);
    require(std::isfinite(a), "a is {}, but must be finite", a);
    require(b >= CUDNN_LRN_MIN_BETA, "the exponent is {}, but must be at least {}", b, CUDNN_LRN_MIN_BETA);
    require(k >= CUDNN_LRN_MIN_K, "k is {}, but must be at least {}", k, CUDNN_LRN_MIN_K);
    normDesc->settings = {static_cast<int>(n), a, b, k};
  });
}

cudnnStatus_t cudnnGetLRNDescriptor(cudnnLRNDescriptor_t normDesc, unsigned* n, double* a, double* b, double* k) {
  return entry([&] {
    const LocalNorm& norm = settings_of(normDesc, "norm");
    if (n != nullptr) *n = norm.n;
    if (a != nullptr) *a = norm.a;
    if (b != nullptr) *b = norm.b;
    if (k != nullptr) *k = norm.k;
  });
}

cudnnStatus_t cudnnLRNCrossChannelForward(cudnnHandle_t handle, cudnnLRNDescriptor_t normDesc, cudnnLRNMode_t mode,
                                          const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x,
                                          const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    LrnForward p{lrn_of(normDesc, mode, bind("x", xDesc, x), alpha, beta), bind("y", yDesc, y)};
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnLRNCrossChannelBackward(cudnnHandle_t handle, cudnnLRNDescriptor_t normDesc, cudnnLRNMode_t mode,
                                           const void* alpha, cudnnTensorDescriptor_t yDesc, const void* y,
                                           cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    LrnBackward p{lrn_of(normDesc, mode, bind("x", xDesc, x), alpha, beta), bind("dy", dyDesc, dy),
                  bind("dx", dxDesc, dx)};
    require_alike(p.x, {bind("y", yDesc, y)});  // No tier reads y.
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnDivisiveNormalizationForward(cudnnHandle_t handle, cudnnLRNDescriptor_t normDesc,
                                                cudnnDivNormMode_t mode, const void* alpha,
                                                cudnnTensorDescriptor_t xDesc, const void* x, const void* means,
                                                void* /*temp*/, void* /*temp2*/, const void* beta,
                                                cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    DivisiveNormForward p{
        divisive_norm_of(normDesc, mode, bind("x", xDesc, x), bind("means", xDesc, means), alpha, beta),
        bind("y", yDesc, y)};
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnDivisiveNormalizationBackward(cudnnHandle_t handle, cudnnLRNDescriptor_t normDesc,
                                                 cudnnDivNormMode_t mode, const void* alpha,
                                                 cudnnTensorDescriptor_t xDesc, const void* x, const void* means,
                                                 const void* dy, void* /*temp*/, void* /*temp2*/, const void* beta,
                                                 cudnnTensorDescriptor_t dxDesc, void* dx, void* dmeans) {
  return entry([&] {
    DivisiveNormBackward p{
        divisive_norm_of(normDesc, mode, bind("x", xDesc, x), bind("means", xDesc, means), alpha, beta),
        bind("dy", xDesc, dy), bind("dx", dxDesc, dx), bind("dmeans", dxDesc, dmeans)};
    dispatch(handle, p);
  });
}
