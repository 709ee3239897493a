/// @file
/// Cutting a problem into parts, each with intermediate results few enough to stay in the L2 cache.
#pragma once

#include <algorithm>

#include "api/contract/packing.hpp"
#include "api/contract/rung.hpp"
#include "simt/scratch.hpp"
#include "tier2_optimized_cuda/tuning/memory_bound.hpp"

namespace tierdnn::tier2 {

/// Some whole images, or some channels of one.
struct Part {
  Tensor operator()(Tensor tensor) const {
    if (tensor.data == nullptr) return tensor;
    const std::int64_t offset = n * tensor.strides[0] + c * tensor.strides[1];
    tensor.data = static_cast<std::byte*>(tensor.data) + offset * size_of(tensor.type);
    tensor.shape.dims[0] = images;
    tensor.shape.dims[1] = channels;
    return tensor;
  }

  int n, images, c, channels;
  void* scratch = nullptr;  ///< For its intermediate results.
};

/// Calls `body(part)` for parts of about equal size. Channels go in vectors of `width`, and one needs `vector_bytes`.
template <class Body>
void for_each_part(const Shape& shape, int width, std::int64_t vector_bytes, simt::Stream stream, const Body& body) {
  const auto even_share = [](std::int64_t count, std::int64_t most) {
    const std::int64_t parts = (count + most - 1) / most;
    return static_cast<int>((count + parts - 1) / parts);
  };
  const std::int64_t room = tuning::part_bytes / vector_bytes, vectors = (shape[1] + width - 1) / width;
  const int images = even_share(shape[0], std::max<std::int64_t>(room / vectors, 1));
  const int channels = even_share(vectors, room) * width;
  const simt::Scratch scratch(stream, vector_bytes * images * (channels / width));
  for (int n = 0; n < shape[0]; n += images) {
    for (int c = 0; c < shape[1]; c += channels) {
      body(Part{n, std::min(images, shape[0] - n), c, std::min(channels, shape[1] - c), scratch.data()});
    }
  }
}

/// A packed tensor at `data`, with the shape of `like` and its channels in the same place.
inline Tensor packed_like(const Tensor& like, void* data, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
  const bool channels_last = like.strides[1] < like.strides[like.shape.rank - 1];
  const Strides strides = packed_strides(like.shape, channels_last ? CUDNN_TENSOR_NHWC : CUDNN_TENSOR_NCHW);
  return {type, like.shape, strides, data};
}

}  // namespace tierdnn::tier2
