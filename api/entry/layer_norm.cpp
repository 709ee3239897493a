/// @file
/// Layer normalisation's entry points.
#include "api/contract/problems/layer_norm.hpp"

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

namespace {

Tensor bind_parameter(const char* name, cudnnTensorDescriptor_t desc, const void* data) {
  return data ? bind(name, desc, data) : Tensor{};
}

LayerNorm layer_norm_of(tierdnnLayerNormMode_t mode, int axes, const Tensor& x, const Tensor& weight, const void* mean,
                        const void* inverse_std) {
  require_enumerator(mode, TIERDNN_NORM_RMS, "mode");
  Shape one_for_each_row = x.shape;
  for (int back = 1; back <= std::min(axes, x.shape.rank); ++back) one_for_each_row.dims[x.shape.rank - back] = 1;
  const auto statistic = [&](const char* name, const void* data) {
    return data ? packed(name, wide_type(x.type), one_for_each_row, data) : Tensor{};
  };
  return {mode == TIERDNN_NORM_LAYER, axes, x, weight, statistic("mean", mean), statistic("inverseStd", inverse_std)};
}

}  // namespace

cudnnStatus_t tierdnnLayerNormForward(cudnnHandle_t handle, tierdnnLayerNormMode_t mode, int axes, double epsilon,
                                      cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t weightDesc,
                                      const void* weight, cudnnTensorDescriptor_t biasDesc, const void* bias,
                                      cudnnTensorDescriptor_t yDesc, void* y, void* mean, void* inverseStd) {
  return entry([&] {
    const LayerNorm rows =
        layer_norm_of(mode, axes, bind("x", xDesc, x), bind_parameter("weight", weightDesc, weight), mean, inverseStd);
    dispatch(handle, LayerNormForward{rows, epsilon, bind_parameter("bias", biasDesc, bias), bind("y", yDesc, y)});
  });
}

cudnnStatus_t tierdnnLayerNormBackward(cudnnHandle_t handle, tierdnnLayerNormMode_t mode, int axes,
                                       cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t weightDesc,
                                       const void* weight, const void* mean, const void* inverseStd,
                                       cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t dxDesc,
                                       void* dx, cudnnTensorDescriptor_t dweightDesc, void* dweight,
                                       cudnnTensorDescriptor_t dbiasDesc, void* dbias) {
  return entry([&] {
    const LayerNorm rows =
        layer_norm_of(mode, axes, bind("x", xDesc, x), bind_parameter("weight", weightDesc, weight), mean, inverseStd);
    dispatch(handle, LayerNormBackward{rows, bind("dy", dyDesc, dy), bind("dx", dxDesc, dx),
                                       bind_parameter("dweight", dweightDesc, dweight),
                                       bind_parameter("dbias", dbiasDesc, dbias)});
  });
}
