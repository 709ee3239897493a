/// @file
/// One call from Python: its arrays, its results, its stream and its handle.
#pragma once

#include "python/native/framework.hpp"
#include "python/native/gpu.hpp"

namespace tierdnn::python {

/// An array that the call reads. One without axes has the shape {1}.
struct Array : Input {
  bool has_axes = true;
};

/// An array that it writes, and the object that Python gets. By default there is none, and that is None.
struct Result : Output {
  nb::object object = nb::none();
};

/// What a primitive asks of an array's strides. The framework copies one that falls short.
enum class Need {
  any,           ///< None is negative.
  either_order,  ///< Contiguous, in row-major order or with channels last.
  row_major,     ///< Contiguous, in row-major order.
  own_copy       ///< The same, and not the caller's own.
};

/// The first array that it is given decides the framework, the device and the stream.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  Array read(nb::handle given, const char* name, Need need = Need::any);
  /// None gives no tensor.
  Array read(const Optional& given, const char* name, Need need = Need::any);
  /// Refuses any other shape.
  Array read(const Optional& given, const char* name, const Shape& shape, Need need = Need::any);
  /// An array that the call changes in place.
  Result write(const Optional& given, const char* name, Need need = Need::any);
  /// A contiguous array of any type.
  std::span<const std::byte> read_bytes(nb::handle given, const char* name);
  /// The same, which the call may change.
  std::span<std::byte> raw_bytes(nb::handle given, const char* name);

  /// A new array of the caller's kind, which starts uninitialised.
  Result result(cudnnDataType_t type, const Shape& shape, Layout layout = Layout::nchw);
  /// The same, with these strides. They must leave no gaps.
  Result result_with_strides(cudnnDataType_t type, const Shape& shape, Strides strides);
  /// The same, of x's type. It has channels last if x does.
  Result result_for(const Array& x, const Shape& shape);
  /// The same, of x's shape.
  Result result_for(const Array& x);
  /// Memory from the caller's framework, which knows its streams and graphs. It lasts as long as the call.
  void* scratch(std::size_t bytes);

  /// This thread's, for the arrays' device and with the settings that are in force.
  const Handle& handle() const { return *handle_; }

  /// Does `work()` without the GIL. If an input is empty it does nothing, and sets the results to 0: a sum of no terms.
  template <class Work>
  void run(const Work& work) {
    {
      const nb::gil_scoped_release released;
      has_empty_input_ ? zero_results() : static_cast<void>(work());
      if (must_wait_) handle().synchronize();
    }
    for (const auto& [array, copy] : write_backs_) array[nb::ellipsis()] = copy;
  }
  /// For a primitive that gives an empty input its meaning by itself.
  void ignore_empty_inputs() { has_empty_input_ = false; }

  /// It takes handle_for(), from _settings.py.
  static void connect(nb::object find_handle);

 private:
  nb::dlpack::dltensor take(const Framework& framework, nb::handle given, const char* name);
  void start(const Framework& framework, nb::handle first, const nb::dlpack::dltensor& tensor);
  nb::object allocate(cudnnDataType_t type, nb::handle shape, nb::handle strides, void*& data);
  void zero_results() const;

  std::optional<OnGpu> on_gpu_;
  const Framework* framework_ = nullptr;
  nb::object first_, handle_object_;
  std::optional<cudnnDataType_t> first_type_;
  const Handle* handle_ = nullptr;
  std::pair<int, int> device_;  // DLPack's type and index.
  bool must_wait_ = false, has_empty_input_ = false;
  std::vector<nb::object> owners_;
  std::vector<Output> results_;
  std::vector<std::pair<nb::object, nb::object>> write_backs_;
};

/// Whether these are images whose channels are plainly innermost. torch/_operators.py has the same rule, for tracing.
bool has_channels_last(const Input& x);

/// The same elements in another shape. They must be contiguous. No tensor stays none.
template <class X>
X reshaped(X x, const char* name, const Shape& shape) {
  if (!x) return x;
  if (count_of(x.shape) != count_of(shape)) {
    detail::refuse(name + (" is " + to_string(x.shape)) + ", but must have " + std::to_string(count_of(shape)) +
                   " elements");
  }
  x.shape = shape;
  x.strides = packed_strides(shape);
  return x;
}

/// The same elements, with axes of size 1 before them. That is how NumPy lines shapes up.
Input with_leading_axes(const Input& x, int rank);

/// `find(x)`, where the first `axes` sizes go straight from x to the result. Unlike the library, it takes 0 for those.
template <class Find>
Shape shape_from(Shape x, int axes, const Find& find) {
  const Shape given = x;
  axes = std::min(axes, x.rank());
  for (int axis = 0; axis < axes; ++axis) x[axis] = std::max(x[axis], 1);
  Shape y = find(x);
  for (int axis = 0; axis < axes; ++axis) y[axis] = given[axis] == 0 ? 0 : y[axis];
  return y;
}

/// Refuses a rank outside the range.
void require_rank(const Shape& shape, const char* name, int least, int most);

}  // namespace tierdnn::python
