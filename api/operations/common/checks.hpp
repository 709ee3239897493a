/// @file
/// The checks that operations make on their tensors.
#pragma once

#include "api/operations/common/layout.hpp"
#include "api/operations/common/refusal.hpp"

namespace tierdnn {

void require_known_type(cudnnDataType_t type, const char* name);
void require_floating_point(cudnnDataType_t type, const char* name);
void require_floats(const Tensor& tensor);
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

}  // namespace tierdnn
