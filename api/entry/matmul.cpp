/// @file
/// Matmul's entry points.
#include "api/contract/problems/matmul.hpp"

#include "api/entry/activation.hpp"
#include "api/entry/epilogue.hpp"
#include "api/entry/tensor.hpp"
#include "api/operations/common/math_type.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

namespace {

Tensor bind_matrices(const char* name, cudnnTensorDescriptor_t desc, const void* data) {
  const Tensor given = bind(name, desc, data);
  require(given.shape.rank >= 2, "{}Desc is {}, but a matrix has two axes", name, given.shape);
  require_support(given.shape.rank <= 4, "{}Desc is {}, but a batch has two axes at most", name, given.shape);
  return with_leading_axes(given, 4);
}

/// A matrix that the batch shares is repeated by a stride of 0.
Tensor over_batch_of(const Tensor& c, Tensor factor) {
  for (const int axis : {0, 1}) {
    if (factor.shape[axis] > 1) continue;
    factor.shape.dims[axis] = c.shape[axis];
    factor.strides[axis] = 0;
  }
  return factor;
}

Matmul matmul_of(cudnnMathType_t mathType, const Tensor& a, const Tensor& b, const Tensor& c,
                 const tierdnnEpilogue_t* epilogue) {
  require_enumerator(mathType, CUDNN_FMA_MATH, "mathType");
  return {over_batch_of(c, a), over_batch_of(c, b), c, math_for(a.type, mathType),
          epilogue_of(epilogue, c, with_leading_axes)};
}

}  // namespace

cudnnStatus_t tierdnnGetMatmulWorkspaceSize(cudnnHandle_t handle, cudnnMathType_t mathType,
                                            cudnnTensorDescriptor_t aDesc, cudnnTensorDescriptor_t bDesc,
                                            const tierdnnEpilogue_t* epilogue, cudnnTensorDescriptor_t cDesc,
                                            size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    *bytes = workspace_for(*handle,
                           matmul_of(mathType, bind_matrices("a", aDesc, nullptr), bind_matrices("b", bDesc, nullptr),
                                     bind_matrices("c", cDesc, nullptr), epilogue));
  });
}

cudnnStatus_t tierdnnMatmul(cudnnHandle_t handle, cudnnMathType_t mathType, cudnnTensorDescriptor_t aDesc,
                            const void* a, cudnnTensorDescriptor_t bDesc, const void* b,
                            const tierdnnEpilogue_t* epilogue, void* workspace, size_t workspaceBytes,
                            cudnnTensorDescriptor_t cDesc, void* c) {
  return entry([&] {
    const Matmul p = matmul_of(mathType, bind_matrices("a", aDesc, a), bind_matrices("b", bDesc, b),
                               bind_matrices("c", cDesc, c), epilogue);
    dispatch(handle, p, {workspace, workspaceBytes});
  });
}

cudnnStatus_t tierdnnBiasActivationBackward(cudnnHandle_t handle, cudnnActivationDescriptor_t activationDesc,
                                            cudnnTensorDescriptor_t zDesc, const void* z,
                                            cudnnTensorDescriptor_t dyDesc, const void* dy,
                                            cudnnTensorDescriptor_t dzDesc, void* dz, cudnnTensorDescriptor_t dbiasDesc,
                                            void* dbias) {
  return entry([&] {
    BiasActivationBackward p{.f = activation_of(activationDesc)};
    p.dy = bind("dy", dyDesc, dy);
    const auto left_out = [&](const char* name) { return Tensor{p.dy.type, p.dy.shape, p.dy.strides, nullptr, name}; };
    p.z = p.f.mode == CUDNN_ACTIVATION_IDENTITY ? left_out("z") : bind("z", zDesc, z);
    p.dz = dz ? bind("dz", dzDesc, dz) : left_out("dz");
    p.dbias = bind("dbias", dbiasDesc, dbias);
    if (p.dbias.shape.rank == 1) p.dbias = with_leading_axes(p.dbias, 2);
    dispatch(handle, p);
  });
}
