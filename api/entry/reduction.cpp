/// @file
/// Reduction's descriptor and entry points.
#include "api/contract/problems/reduction.hpp"

#include <climits>

#include "api/entry/tensor.hpp"
#include "api/runtime/dispatch.hpp"

using namespace tierdnn;

struct ReductionSettings {
  cudnnReduceTensorOp_t op;
  cudnnDataType_t compute_type;
  bool propagate_nan;
  cudnnReduceTensorIndices_t indices;
  cudnnIndicesType_t indices_type;
};

struct cudnnReduceTensorStruct : Descriptor<ReductionSettings> {};

namespace {

ReduceTensor problem_of(cudnnReduceTensorDescriptor_t reduceDesc, const Tensor& a, const Tensor& c) {
  const ReductionSettings& settings = settings_of(reduceDesc, "reduce");
  const ReduceTensor p{{settings.op, settings.propagate_nan, c.elements(), a.elements() / c.elements()}, a, c};
  require_valid(p);
  return p;
}

std::size_t indices_bytes(cudnnReduceTensorDescriptor_t reduceDesc, const Reduction& reduction) {
  const ReductionSettings& settings = settings_of(reduceDesc, "reduce");
  if (settings.indices == CUDNN_REDUCE_TENSOR_NO_INDICES || !reduction.selects()) return 0;
  require_support(settings.indices_type == CUDNN_32BIT_INDICES, "indices must be of 32 bits");
  require_support(reduction.terms <= INT_MAX, "32-bit indices cannot count {} terms", reduction.terms);
  return reduction.outputs * sizeof(std::int32_t);
}

}  // namespace

cudnnStatus_t cudnnCreateReduceTensorDescriptor(cudnnReduceTensorDescriptor_t* reduceDesc) {
  return create(reduceDesc);
}
cudnnStatus_t cudnnDestroyReduceTensorDescriptor(cudnnReduceTensorDescriptor_t reduceDesc) {
  return destroy(reduceDesc);
}

cudnnStatus_t cudnnSetReduceTensorDescriptor(cudnnReduceTensorDescriptor_t reduceDesc, cudnnReduceTensorOp_t op,
                                             cudnnDataType_t computeType, cudnnNanPropagation_t nanOption,
                                             cudnnReduceTensorIndices_t indices, cudnnIndicesType_t indicesType) {
  return entry([&] {
    REQUIRE_NON_NULL(reduceDesc);
    require_enumerator(op, CUDNN_REDUCE_TENSOR_MUL_NO_ZEROS, "op");
    require_floating_point(computeType, "computeType");
    require_enumerator(indices, CUDNN_REDUCE_TENSOR_FLATTENED_INDICES, "indices");
    require_enumerator(indicesType, CUDNN_8BIT_INDICES, "indicesType");
    reduceDesc->settings = {op, computeType, propagates(nanOption), indices, indicesType};
  });
}

cudnnStatus_t cudnnGetReduceTensorDescriptor(cudnnReduceTensorDescriptor_t reduceDesc, cudnnReduceTensorOp_t* op,
                                             cudnnDataType_t* computeType, cudnnNanPropagation_t* nanOption,
                                             cudnnReduceTensorIndices_t* indices, cudnnIndicesType_t* indicesType) {
  return entry([&] {
    const ReductionSettings& settings = settings_of(reduceDesc, "reduce");
    REQUIRE_NON_NULL(op, computeType, nanOption, indices, indicesType);
    *op = settings.op;
    *computeType = settings.compute_type;
    *nanOption = nan_option(settings.propagate_nan);
    *indices = settings.indices;
    *indicesType = settings.indices_type;
  });
}

cudnnStatus_t cudnnGetReductionIndicesSize(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t reduceDesc,
                                           cudnnTensorDescriptor_t aDesc, cudnnTensorDescriptor_t cDesc,
                                           size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    *bytes = indices_bytes(reduceDesc,
                           problem_of(reduceDesc, bind("a", aDesc, nullptr), bind("c", cDesc, nullptr)).reduction);
  });
}

cudnnStatus_t cudnnGetReductionWorkspaceSize(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t reduceDesc,
                                             cudnnTensorDescriptor_t aDesc, cudnnTensorDescriptor_t cDesc,
                                             size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    problem_of(reduceDesc, bind("a", aDesc, nullptr), bind("c", cDesc, nullptr));
    *bytes = 0;
  });
}

cudnnStatus_t cudnnReduceTensor(cudnnHandle_t handle, cudnnReduceTensorDescriptor_t reduceDesc, void* indices,
                                size_t indicesBytes, void* /*workspace*/, size_t /*workspaceBytes*/, const void* alpha,
                                cudnnTensorDescriptor_t aDesc, const void* A, const void* beta,
                                cudnnTensorDescriptor_t cDesc, void* C) {
  return entry([&] {
    ReduceTensor p = problem_of(reduceDesc, bind("a", aDesc, A), bind("c", cDesc, C));
    p.blend = blend_of(alpha, beta, p.c.type);
    if (const std::size_t needed = indices_bytes(reduceDesc, p.reduction); needed > 0) {
      require_room("indices", indicesBytes, needed);
      p.indices = packed("indices", CUDNN_DATA_INT32, p.c.shape, indices);
    }
    dispatch(handle, p);
  });
}
