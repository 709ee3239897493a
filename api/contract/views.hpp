/// @file
/// Typed ways to index a tensor, whatever its layout. A Tensor converts to either view.
#pragma once

#include "api/contract/point.hpp"
#include "api/contract/tensor.hpp"

namespace tierdnn {

/// For operations with windows: `x(n, c, at)` is the cell `at` in channel c of image n. Ranks 3 to 5.
template <class T>
struct ImageView {
  constexpr ImageView(const Tensor& tensor)
      : data(static_cast<T*>(tensor.data)),
        stride_n(tensor.strides[0]),
        stride_c(tensor.strides[1]),
        stride_d(tensor.shape.rank >= 5 ? tensor.strides[tensor.shape.rank - 3] : 0),
        stride_h(tensor.shape.rank >= 4 ? tensor.strides[tensor.shape.rank - 2] : 0),
        stride_w(tensor.strides[tensor.shape.rank - 1]),
        lanes(tensor.lanes) {}

  // [image]
  constexpr T& operator()(int n, int c, Point at) const {
    const std::int64_t channel = sizeof(T) == 1 ? c / lanes * stride_c + c % lanes : c * stride_c;
    return data[n * stride_n + channel + at.d * stride_d + at.h * stride_h + at.w * stride_w];
  }
  // [image]

  T* data;
  std::int64_t stride_n, stride_c, stride_d, stride_h, stride_w;
  int lanes;
};

/// For all others: `x[i]` is the i-th element in row-major order, as if the tensor were packed NCHW. Any rank.
template <class T>
class FlatView {
 public:
  /// Neighbouring axes that follow on in memory become one, so that a packed tensor needs no division.
  constexpr FlatView(const Tensor& given) : data_(static_cast<T*>(given.data)) {
    const Tensor tensor = given.without_vectors();
    for (int axis = tensor.shape.rank - 1; axis >= 0; --axis) {
      const Axis next{tensor.shape[axis], tensor.strides[axis]};
      Axis& outermost = axes_[last_];
      if (next.size == 1) continue;
      if (outermost.size == 1) {
        outermost = next;
      } else if (next.stride == outermost.size * outermost.stride) {
        outermost.size *= next.size;
      } else {
        axes_[++last_] = next;
      }
    }
  }

  // [flat]
  constexpr T& operator[](std::int64_t i) const {
    std::int64_t offset = 0;
    for (int axis = 0; axis < last_; ++axis) {
      offset += i % axes_[axis].size * axes_[axis].stride;
      i /= axes_[axis].size;
    }
    return data_[offset + i * axes_[last_].stride];
  }
  // [flat]

  /// False for an optional tensor that the caller left out.
  constexpr explicit operator bool() const { return data_ != nullptr; }

 private:
  struct Axis {
    std::int64_t size = 1, stride = 0;
  };

  T* data_;
  int last_ = 0;
  std::array<Axis, max_rank> axes_{};  // Innermost first.
};

/// A tensor of any rank seen as N x C x S, where S counts the cells of a channel.
struct Planes {
  std::int64_t N, C, S;

  constexpr std::int64_t elements() const { return N * C * S; }
  /// The FlatView index of cell s in channel c of image n.
  constexpr std::int64_t operator()(std::int64_t n, std::int64_t c, std::int64_t s) const {
    return (n * C + c) * S + s;
  }

  bool operator==(const Planes&) const = default;
};

constexpr Planes planes_of(const Shape& shape) { return {shape[0], shape[1], shape.elements(2)}; }

}  // namespace tierdnn
