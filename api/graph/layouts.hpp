/// @file
/// Other ways to see a tensor's memory, for fitting a node's tensors to a problem's.
#pragma once

#include "api/graph/graph.hpp"

namespace tierdnn::graph {

inline Tensor named(Tensor tensor, const char* name) {
  tensor.name = name;
  return tensor;
}

/// A tensor of this shape without gaps or overlaps, whose axes lie in the same order as `like`'s.
Tensor dense_like(const Tensor& like, const Shape& shape);

/// The same elements in the same row-major order under other sizes, if strides can say that.
std::optional<Tensor> reshaped(const Tensor& tensor, const Shape& shape);

/// One axis becomes two, of which the second has the size `inner`.
Tensor with_axis_split(const Tensor& tensor, int axis, int inner);

/// Swaps the last two axes.
Tensor transposed(Tensor tensor);

/// The part that has this shape and begins at `first`.
Tensor part_of(Tensor tensor, const Shape& first, const Shape& shape);

/// One float type that loses nothing of any of these. Those of rank 0 are left out.
cudnnDataType_t common_type(std::initializer_list<Tensor> tensors);

/// An option that has a whole number, `least` or more, for each of `rank` axes.
Shape sizes_in(const Node& node, const char* option, int rank, int least);

}  // namespace tierdnn::graph
