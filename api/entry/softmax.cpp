/// @file
/// Softmax's entry points.
#include "api/operations/softmax.hpp"

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

cudnnStatus_t cudnnSoftmaxForward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                  const void* alpha, cudnnTensorDescriptor_t xDesc, const void* x, const void* beta,
                                  cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] {
    SoftmaxForward p{.algorithm = algo, .x = bind("x", xDesc, x), .y = bind("y", yDesc, y)};
    p.planes = softmax_rows(mode, p.y.shape);
    p.blend = blend_of(alpha, beta, p.y.type);
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnSoftmaxBackward(cudnnHandle_t handle, cudnnSoftmaxAlgorithm_t algo, cudnnSoftmaxMode_t mode,
                                   const void* alpha, cudnnTensorDescriptor_t yDesc, const void* y,
                                   cudnnTensorDescriptor_t dyDesc, const void* dy, const void* beta,
                                   cudnnTensorDescriptor_t dxDesc, void* dx) {
  return entry([&] {
    SoftmaxBackward p{
        .algorithm = algo, .y = bind("y", yDesc, y), .dy = bind("dy", dyDesc, dy), .dx = bind("dx", dxDesc, dx)};
    p.planes = softmax_rows(mode, p.y.shape);
    p.blend = blend_of(alpha, beta, p.dx.type);
    dispatch(handle, p);
  });
}
