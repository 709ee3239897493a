/// @file
/// Tensors that own their elements, and copies between them.
#pragma once

#include <cstring>

#include "descriptors.hpp"
#include "handle.hpp"

namespace tierdnn {
inline namespace v0 {

/// Copies between any two layouts, types and places. Integers round to nearest even, and saturate.
inline void copy(const Handle& handle, const Input& x, const Output& y, Blend blend = {}) {
  const detail::Scalars s(blend, x);
  check(cudnnTransformTensor(handle, s.alpha, TensorDescriptor(x), x.data, s.beta, TensorDescriptor(y), y.writable()));
}

/// How a Tensor is stored.
struct Storage {
  Layout layout = Layout::nchw;  ///< The order of the elements in memory.
  Place place = Place::by_tier;  ///< The side of the bus.
  bool zeroed = true;            ///< Otherwise the elements start uninitialised.
};

/// Owns contiguous elements on the host or on a GPU, and keeps its handle alive. It moves; `convert` makes a copy.
template <class T>
class Tensor {
 public:
  /// The type of an element.
  using value_type = T;

  /// All zeros, unless the storage says otherwise.
  Tensor(const Handle& handle, const Shape& shape, Storage storage = {})
      : memory_(handle, (TensorDescriptor(data_type_of<T>, shape).bytes() + 3) / 4 * 4, storage.place),
        shape_(shape),
        strides_(packed_strides(shape, storage.layout)) {
    if (storage.zeroed) zero();
  }
  /// The values are in row-major order, whatever the layout.
  Tensor(const Handle& handle, const Shape& shape, std::span<const T> values, Storage storage = {})
      : Tensor(handle, shape, Storage{storage.layout, storage.place, false}) {
    write(values);
  }
  /// The same, from a list in braces.
  Tensor(const Handle& handle, const Shape& shape, std::initializer_list<T> values, Storage storage = {})
      : Tensor(handle, shape, std::span<const T>(values.begin(), values.size()), storage) {}

  /// The first element, which may be on a GPU.
  T* data() noexcept { return static_cast<T*>(memory_.data()); }
  /// The same, for reading.
  const T* data() const noexcept { return static_cast<const T*>(memory_.data()); }
  /// The sizes.
  const Shape& shape() const noexcept { return shape_; }
  /// In elements.
  const Strides& strides() const noexcept { return strides_; }
  /// The number of elements.
  std::size_t size() const { return count_of(shape_); }
  /// Whether the elements lie in this order.
  bool is_contiguous(Layout layout = Layout::nchw) const { return view().is_contiguous(layout); }
  /// Otherwise it is on the host.
  bool on_gpu() const noexcept { return memory_.on_gpu(); }
  /// The tensor's share of its handle.
  const Handle& handle() const noexcept { return memory_.handle(); }

  /// A view of all of it.
  View<T> view() { return {data(), shape_, strides_}; }
  /// The same, for reading.
  View<const T> view() const { return {data(), shape_, strides_}; }

  /// The elements in row-major order, after the handle's earlier calls.
  std::vector<T> read() const {
    std::vector<T> values(size());
    if (is_contiguous()) {
      check(tierdnnMemcpy(handle(), values.data(), data(), size() * sizeof(T)));
    } else {
      tierdnn::copy(handle(), *this, View<T>(values.data(), shape_));
    }
    return values;
  }

  /// Replaces the elements, from row-major order.
  void write(std::span<const T> values) {
    if (values.size() != size()) {
      detail::refuse("a tensor of " + to_string(shape_) + " cannot take " + std::to_string(values.size()) + " values");
    }
    if (is_contiguous()) {
      check(tierdnnMemcpy(handle(), data(), values.data(), size() * sizeof(T)));
    } else {
      tierdnn::copy(handle(), View<const T>(values.data(), shape_), *this);
    }
  }

 private:
  /// 0 has the same bits in every type, so the GPU can fill whole floats, a gigabyte at a time.
  void zero() {
    if (!on_gpu()) {
      std::memset(memory_.data(), 0, memory_.bytes());
      return;
    }
    const float value = 0;
    const std::size_t count = memory_.bytes() / sizeof value, piece = std::size_t{1} << 28;
    for (std::size_t first = 0; first < count; first += piece) {
      const TensorDescriptor desc(CUDNN_DATA_FLOAT, {static_cast<int>(std::min(piece, count - first))});
      check(cudnnSetTensor(handle(), desc, static_cast<float*>(memory_.data()) + first, &value));
    }
  }

  Memory memory_;
  Shape shape_;
  Strides strides_;
};

/// The Tensor with a View's or a Tensor's type of element. A primitive that returns one gives it its input's layout.
template <TensorLike X>
using TensorFor = Tensor<typename X::value_type>;

/// A new tensor with x's values, in any type, layout and place.
template <class T>
Tensor<T> convert(const Handle& handle, const Input& x, Storage storage = {}) {
  Tensor<T> y(handle, x.shape, Storage{storage.layout, storage.place, false});
  copy(handle, x, y);
  return y;
}

/// @cond
namespace detail {

/// Room for the result of a primitive on x.
template <TensorLike X>
TensorFor<X> result_for(const Handle& handle, const X& x, const Shape& shape) {
  return {handle, shape, Storage{.layout = layout_of(x), .zeroed = false}};
}

template <TensorLike X>
TensorFor<X> result_for(const Handle& handle, const X& x) {
  return result_for(handle, x, x.shape());
}

}  // namespace detail
/// @endcond

/// Prints the type, the shape and the first 16 values.
template <class T>
std::ostream& operator<<(std::ostream& out, const Tensor<T>& x) {
  if (x.data() == nullptr) return out << "no tensor";
  const Tensor<double> values = convert<double>(x.handle(), x, {.place = Place::host});
  const std::size_t shown = std::min<std::size_t>(x.size(), 16);
  out << to_string(data_type_of<T>) << ' ' << x.shape() << " [";
  for (std::size_t i = 0; i < shown; ++i) out << (i > 0 ? " " : "") << values.data()[i];
  return out << (shown < x.size() ? " ...]" : "]");
}

/// Prints the type, the shape and the strides.
template <class T>
std::ostream& operator<<(std::ostream& out, const View<T>& x) {
  return out << to_string(data_type_of<T>) << ' ' << x.shape() << ", strides " << to_string(x.strides(), ',');
}

}  // namespace v0
}  // namespace tierdnn
