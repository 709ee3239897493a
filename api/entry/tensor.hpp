/// @file
/// Tensor and filter descriptors, and the other arguments that most entry points take.
#pragma once

#include "api/contract/blend.hpp"
#include "api/entry/descriptor.hpp"
#include "api/operations/common/checks.hpp"

struct cudnnTensorStruct : tierdnn::Descriptor<tierdnn::Tensor> {};

struct cudnnFilterStruct : tierdnn::Descriptor<tierdnn::Tensor> {
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
};

namespace tierdnn {

/// Joins a tensor or filter descriptor to its data. Refuses integers, which most operations do not take.
Tensor bind(const char* name, const Descriptor<Tensor>* descriptor, const void* data);
Tensor bind_any(const char* name, const Descriptor<Tensor>* descriptor, const void* data);

/// A buffer of the caller's that has a size but no descriptor.
Tensor raw_bytes(const char* name, std::int64_t bytes, const void* data);
void require_room(const char* name, std::size_t given_bytes, std::size_t needed_bytes);

/// Reads a scalar that goes with tensors of the given type.
double scalar_of(const void* scalar, cudnnDataType_t type, const char* name);
Blend blend_of(const void* alpha, const void* beta, cudnnDataType_t type);

bool propagates(cudnnNanPropagation_t nanOption);
cudnnNanPropagation_t nan_option(bool propagate);

}  // namespace tierdnn
