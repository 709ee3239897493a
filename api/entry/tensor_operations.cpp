/// @file
/// The entry points for arithmetic on whole tensors.
#include "api/entry/tensor_operations.hpp"

#include "api/operations/tensor_operations.hpp"

using namespace tierdnn;

struct cudnnOpTensorStruct : Descriptor<BinaryOperation> {
  cudnnDataType_t compute_type = CUDNN_DATA_FLOAT;
};

void tierdnn::transform(cudnnHandle_t handle, const void* alpha, const Tensor& x, const void* beta, const Tensor& y) {
  TransformTensor p{x, y, blend_of(alpha, beta, x.type)};
  p.x.name = "x";  // In a trace, whichever call led here.
  p.y.name = "y";
  dispatch(handle, p);
}

void tierdnn::fill(cudnnHandle_t handle, const Tensor& y, double value) {
  SetTensor p{y, value};
  p.y.name = "y";
  dispatch(handle, p);
}

void tierdnn::scale(cudnnHandle_t handle, const Tensor& y, double alpha) {
  ScaleTensor p{y, alpha};
  p.y.name = "y";
  dispatch(handle, p);
}

cudnnStatus_t cudnnAddTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t aDesc, const void* A,
                             const void* beta, cudnnTensorDescriptor_t cDesc, void* C) {
  return entry([&] {
    AddTensor p{bind("a", aDesc, A), bind("c", cDesc, C)};
    p.blend = blend_of(alpha, beta, p.c.type);
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnTransformTensor(cudnnHandle_t handle, const void* alpha, cudnnTensorDescriptor_t xDesc,
                                   const void* x, const void* beta, cudnnTensorDescriptor_t yDesc, void* y) {
  return entry([&] { transform(handle, alpha, bind_any("x", xDesc, x), beta, bind_any("y", yDesc, y)); });
}

cudnnStatus_t cudnnSetTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void* y, const void* value) {
  return entry([&] {
    const Tensor tensor = bind("y", yDesc, y);
    fill(handle, tensor, scalar_of(value, tensor.type, "value"));
  });
}

cudnnStatus_t cudnnScaleTensor(cudnnHandle_t handle, cudnnTensorDescriptor_t yDesc, void* y, const void* alpha) {
  return entry([&] {
    const Tensor tensor = bind("y", yDesc, y);
    scale(handle, tensor, scalar_of(alpha, tensor.type, "alpha"));
  });
}

cudnnStatus_t cudnnCreateOpTensorDescriptor(cudnnOpTensorDescriptor_t* opDesc) { return create(opDesc); }
cudnnStatus_t cudnnDestroyOpTensorDescriptor(cudnnOpTensorDescriptor_t opDesc) { return destroy(opDesc); }

cudnnStatus_t cudnnSetOpTensorDescriptor(cudnnOpTensorDescriptor_t opDesc, cudnnOpTensorOp_t op,
                                         cudnnDataType_t computeType, cudnnNanPropagation_t nanOption) {
  return entry([&] {
    REQUIRE_NON_NULL(opDesc);
    require_enumerator(op, CUDNN_OP_TENSOR_NOT, "op");
    require_floating_point(computeType, "computeType");
    opDesc->settings = {op, propagates(nanOption)};
    opDesc->compute_type = computeType;
  });
}

cudnnStatus_t cudnnGetOpTensorDescriptor(cudnnOpTensorDescriptor_t opDesc, cudnnOpTensorOp_t* op,
                                         cudnnDataType_t* computeType, cudnnNanPropagation_t* nanOption) {
  return entry([&] {
    const BinaryOperation& f = settings_of(opDesc, "op");
    REQUIRE_NON_NULL(op, computeType, nanOption);
    *op = f.op;
    *computeType = opDesc->compute_type;
    *nanOption = nan_option(f.propagate_nan);
  });
}

cudnnStatus_t cudnnOpTensor(cudnnHandle_t handle, cudnnOpTensorDescriptor_t opDesc, const void* alpha1,
                            cudnnTensorDescriptor_t aDesc, const void* A, const void* alpha2,
                            cudnnTensorDescriptor_t bDesc, const void* B, const void* beta,
                            cudnnTensorDescriptor_t cDesc, void* C) {
  return entry([&] {
    OpTensor p{.f = settings_of(opDesc, "op"), .a = bind("a", aDesc, A), .c = bind("c", cDesc, C)};
    const bool unary = is_unary(p.f);
    p.b = unary ? p.a : bind("b", bDesc, B);
    p.f.alpha1 = scalar_of(alpha1, p.c.type, "alpha1");
    p.f.alpha2 = unary ? 1 : scalar_of(alpha2, p.c.type, "alpha2");
    p.blend.beta = scalar_of(beta, p.c.type, "beta");
    dispatch(handle, p);
  });
}
