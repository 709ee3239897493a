/// @file
/// An array framework, as the adapters of _arrays.py present it.
#pragma once

#include <nanobind/ndarray.h>

#include "python/native/bindings.hpp"

namespace tierdnn::python {

/// An array's description, and the object that keeps that valid.
struct Exported {
  nb::dlpack::dltensor tensor;
  nb::object owner;
};

/// A call has a few microseconds for all its arrays, so this takes the short way wherever a framework has one.
class Framework {
 public:
  /// It takes framework_of(), from _arrays.py.
  static void connect(nb::object find);
  /// Raises TypeError if `given` is no array.
  static const Framework& of(nb::handle given, const char* name);

  Exported export_array(nb::handle given, const char* name) const;
  /// The same, for an array that empty() has just made.
  Exported export_new(nb::handle made) const;
  /// A row-major copy.
  nb::object packed(nb::handle given) const { return adapter_.attr("packed")(given); }
  /// Refuses an array that cannot be changed in place.
  void will_change(nb::handle given, const char* name) const { adapter_.attr("will_change")(given, name); }
  /// A new array on the device of `like`, and of its type unless another is given.
  nb::object empty(nb::handle like, nb::handle shape, nb::handle strides, std::optional<cudnnDataType_t> type) const;
  /// The current stream, if the framework shows it.
  std::optional<cudaStream_t> stream(int gpu) const;

  /// Otherwise its arrays are all row-major.
  bool has_strides() const { return has_strides_; }
  bool operator==(const Framework& other) const { return adapter_.is(other.adapter_); }

 private:
  struct Exchange;
  Framework(nb::object adapter, nb::handle type);

  nb::object type_, adapter_, export_, empty_;
  bool has_strides_;
  // Only for PyTorch's plain tensors.
  const Exchange* exchange_ = nullptr;
  nb::object new_empty_, is_negated_, requires_grad_;
};

}  // namespace tierdnn::python
