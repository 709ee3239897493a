/// @file
/// Tensor and filter descriptors, and the checks that every operation makes on its tensors.
#pragma once

#include "api/contract/blend.hpp"
#include "api/entry/descriptor.hpp"
#include "api/runtime/layout.hpp"

struct cudnnTensorStruct : tierdnn::Descriptor<tierdnn::Tensor> {};

struct cudnnFilterStruct : tierdnn::Descriptor<tierdnn::Tensor> {
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
};

namespace tierdnn {

/// Joins a tensor or filter descriptor to its data. Refuses integers, which most operations do not take.
Tensor bind(const char* name, const Descriptor<Tensor>* descriptor, const void* data);
Tensor bind_any(const char* name, const Descriptor<Tensor>* descriptor, const void* data);

void require_known_type(cudnnDataType_t type, const char* name);
void require_floating_point(cudnnDataType_t type, const char* name);
void require_same_type(const Tensor& first, const Tensor& second);

/// Each of the others has the first's type and shape.
void require_alike(const Tensor& first, std::initializer_list<Tensor> others);

/// `small` has `large`'s rank, and along each axis its size or 1.
void require_broadcast(const Tensor& small, const Tensor& large);

/// `small` has one element for each channel of `large`, along its second axis.
void require_per_channel(const Tensor& small, const Tensor& large);

/// Both have one type, rank, batch and number of channels.
void require_same_images(const Tensor& x, const Tensor& y);

/// For an operation whose outputs depend on their neighbours' inputs, and which so cannot work in place.
void require_apart(const Tensor& output, std::initializer_list<Tensor> inputs);

/// Far more than any memory holds, and small enough that no later count of bytes overflows.
inline constexpr double max_elements = 0x1p56;
void require_countable(const Shape& shape, const char* name);

/// A buffer of the caller's that has a size but no descriptor.
Tensor raw_bytes(const char* name, std::int64_t bytes, const void* data);
void require_room(const char* name, std::size_t given_bytes, std::size_t needed_bytes);

/// Reads a scalar that goes with tensors of the given type.
double scalar_of(const void* scalar, cudnnDataType_t type, const char* name);
Blend blend_of(const void* alpha, const void* beta, cudnnDataType_t type);

bool propagates(cudnnNanPropagation_t nanOption);
cudnnNanPropagation_t nan_option(bool propagate);

}  // namespace tierdnn
