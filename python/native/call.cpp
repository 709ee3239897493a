#include "python/native/call.hpp"

#include <climits>

namespace tierdnn::python {
namespace {

constexpr std::size_t largest_kept_workspace = 4 << 20;

nb::handle handle_for;  // Never released, since static destructors run after Python has ended.

template <class Number>
nb::object tuple_of(const Axes<Number>& axes) {
  nb::object tuple = nb::steal(PyTuple_New(axes.rank()));
  for (int axis = 0; axis < axes.rank(); ++axis) PyTuple_SetItem(tuple.ptr(), axis, PyLong_FromLongLong(axes[axis]));
  return tuple;
}

std::optional<cudnnDataType_t> type_of(nb::dlpack::dtype type) {
  const auto is = [&](nb::dlpack::dtype_code code, int bits) {
    return type.code == static_cast<int>(code) && type.bits == bits && type.lanes == 1;
  };
  using enum nb::dlpack::dtype_code;
  if (is(Float, 32)) return CUDNN_DATA_FLOAT;
  if (is(Float, 16)) return CUDNN_DATA_HALF;
  if (is(Bfloat, 16)) return CUDNN_DATA_BFLOAT16;
  if (is(Float, 64)) return CUDNN_DATA_DOUBLE;
  if (is(Int, 8)) return CUDNN_DATA_INT8;
  if (is(UInt, 8)) return CUDNN_DATA_UINT8;
  if (is(Int, 32)) return CUDNN_DATA_INT32;
  return std::nullopt;
}

std::byte* data_of(const nb::dlpack::dltensor& tensor) {
  return static_cast<std::byte*>(tensor.data) + tensor.byte_offset;
}

Array array_of(const nb::dlpack::dltensor& tensor, nb::handle given, const char* name) {
  const std::optional<cudnnDataType_t> type = type_of(tensor.dtype);
  if (!type) {
    detail::refuse(name + (" is " + text_of(given.attr("dtype"))) +
                   ", but must be float16, bfloat16, float32 or float64, or in some primitives int8, uint8 or int32");
  }
  Array x;
  x.data = data_of(tensor);
  x.type = *type;
  x.has_axes = tensor.ndim > 0;
  for (int axis = 0; axis < std::max(tensor.ndim, 1); ++axis) {
    const std::int64_t size = x.has_axes ? tensor.shape[axis] : 1, stride = x.has_axes ? tensor.strides[axis] : 1;
    if (size > INT_MAX) detail::refuse(name + (" has an axis of " + std::to_string(size)) + ", past the limit of 2^31");
    x.shape.push_back(static_cast<int>(size));
    x.strides.push_back(size == 1 && (stride < 0 || stride > INT_MAX) ? 1 : stride);
  }
  return x;
}

bool meets(const Input& x, Need need) {
  if (need == Need::own_copy) return false;
  const auto fits = [](std::int64_t stride) { return stride >= 0 && stride <= INT_MAX; };
  if (need == Need::any && std::ranges::all_of(x.strides, fits)) return true;
  return count_of(x.shape) == 0 || is_contiguous(x.shape, x.strides) ||
         (need != Need::row_major && is_contiguous(x.shape, x.strides, Layout::nhwc));
}

/// Pinned memory is the host's, and managed memory a GPU's.
std::pair<int, int> device_of(const nb::dlpack::dltensor& tensor) {
  const int type = tensor.device.device_type;
  if (type == nb::device::cpu::value || type == nb::device::cuda_host::value) return {nb::device::cpu::value, 0};
  return {type == nb::device::cuda_managed::value ? nb::device::cuda::value : type, tensor.device.device_id};
}

std::string name_of_device(std::pair<int, int> device) {
  if (device.first == nb::device::cpu::value) return "the CPU";
  return device.first == nb::device::cuda::value ? "GPU " + std::to_string(device.second) : "a device without CUDA";
}

}  // namespace

void Call::connect(nb::object find_handle) { handle_for = find_handle.release(); }

Call::~Call() {
  if (handle_) handle_->take_workspaces_from(nullptr);
}

nb::dlpack::dltensor Call::take(const Framework& framework, nb::handle given, const char* name) {
  auto [tensor, owner] = framework.export_array(given, name);
  if (!handle_) start(framework, given, tensor);
  owners_.push_back(std::move(owner));
  if (device_of(tensor) != device_) {
    detail::refuse(name + (" is on " + name_of_device(device_of(tensor))) + ", but the first array is on " +
                   name_of_device(device_));
  }
  if (on_gpu_ && framework != *framework_) {
    detail::refuse(name + std::string(" and the first array are of two frameworks, which on a GPU have two streams"));
  }
  return tensor;
}

void Call::start(const Framework& framework, nb::handle first, const nb::dlpack::dltensor& tensor) {
  owners_.reserve(8);
  framework_ = &framework;
  first_ = nb::borrow(first);
  first_type_ = type_of(tensor.dtype);
  device_ = device_of(tensor);
  std::optional<cudaStream_t> stream = nullptr;
  if (device_.first == nb::device::cuda::value) {
    on_gpu_.emplace(device_.second);
    stream = framework.stream(device_.second);
  } else if (device_.first != nb::device::cpu::value) {
    detail::refuse("the arrays are on " + name_of_device(device_));
  }
  must_wait_ = !stream;
  handle_object_ = handle_for(on_gpu_ ? device_.second : current_gpu());
  handle_ = &nb::cast<const Handle&>(handle_object_);
  handle_->set_stream(stream.value_or(nullptr));
  // The default stream runs its calls in turn and is never captured, so the handle's own workspace is safe there.
  handle_->take_workspaces_from([this](std::size_t bytes) {
    return bytes <= largest_kept_workspace && handle_->stream() == nullptr ? nullptr : scratch(bytes);
  });
}

Array Call::read(nb::handle given, const char* name, Need need) {
  const Framework& framework = Framework::of(given, name);
  Array x = array_of(take(framework, given, name), given, name);
  if (!meets(x, need)) x = array_of(take(framework, framework.packed(given), name), given, name);
  has_empty_input_ |= count_of(x.shape) == 0;
  return x;
}

Array Call::read(const Optional& given, const char* name, Need need) {
  return given ? read(*given, name, need) : Array{};
}

Array Call::read(const Optional& given, const char* name, const Shape& shape, Need need) {
  const Array x = read(given, name, need);
  if (x) detail::require_shape(x, name, shape);
  return x;
}

Result Call::write(const Optional& given, const char* name, Need need) {
  Result y;
  if (!given) return y;
  const Framework& framework = Framework::of(*given, name);
  framework.will_change(*given, name);
  y.object = nb::borrow(*given);
  Input& view = y;
  view = array_of(take(framework, *given, name), *given, name);
  if (!meets(view, need)) {
    const nb::handle copy = write_backs_.emplace_back(y.object, framework.packed(*given)).second;
    view = array_of(take(framework, copy, name), copy, name);
  }
  has_empty_input_ |= count_of(y.shape) == 0;
  return y;
}

std::span<const std::byte> Call::read_bytes(nb::handle given, const char* name) {
  const nb::dlpack::dltensor row = take(Framework::of(given, name), given, name);
  if (row.ndim != 1 || row.strides[0] != 1) detail::refuse(name + std::string(" must be a contiguous row"));
  return {data_of(row), static_cast<std::size_t>(row.shape[0] * row.dtype.bits / 8)};
}

std::span<std::byte> Call::raw_bytes(nb::handle given, const char* name) {
  Framework::of(given, name).will_change(given, name);
  const std::span<const std::byte> bytes = read_bytes(given, name);
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

nb::object Call::allocate(cudnnDataType_t type, nb::handle shape, nb::handle strides, void*& data) {
  nb::object array =
      framework_->empty(first_, shape, strides, type == first_type_ ? std::nullopt : std::optional(type));
  auto [tensor, owner] = framework_->export_new(array);
  data = data_of(tensor);
  owners_.push_back(std::move(owner));
  return array;
}

Result Call::result(cudnnDataType_t type, const Shape& shape, Layout layout) {
  return result_with_strides(type, shape, packed_strides(shape, layout));
}

Result Call::result_with_strides(cudnnDataType_t type, const Shape& shape, Strides strides) {
  if (!framework_->has_strides()) strides = packed_strides(shape);
  if (std::ranges::any_of(shape, [](int size) { return size < 0; })) {
    detail::refuse("a result would be " + to_string(shape) + ", but no size can be negative");
  }
  Result y;
  void* data = nullptr;
  y.object = allocate(type, tuple_of(shape), tuple_of(strides), data);
  y.data = data;
  y.type = type;
  y.shape = shape.rank() > 0 ? shape : Shape{1};
  y.strides = shape.rank() > 0 ? strides : Strides{1};
  results_.push_back(y);
  return y;
}

Result Call::result_for(const Array& x, const Shape& shape) {
  return result(x.type, shape, has_channels_last(x) ? Layout::nhwc : Layout::nchw);
}

Result Call::result_for(const Array& x) { return result_for(x, x.has_axes ? x.shape : Shape{}); }

void* Call::scratch(std::size_t bytes) {
  const nb::gil_scoped_acquire acquired;
  void* data = nullptr;
  allocate(CUDNN_DATA_UINT8, nb::make_tuple(bytes), nb::make_tuple(1), data);
  return data;
}

void Call::zero_results() const {
  for (const Output& y : results_) {
    if (count_of(y.shape) > 0) fill(handle(), y, 0);
  }
}

bool has_channels_last(const Input& x) {
  return (x.shape.rank() == 4 || x.shape.rank() == 5) && x.shape[1] > 1 && x.strides[1] == 1 &&
         std::any_of(x.shape.begin() + 2, x.shape.end(), [](int size) { return size > 1; });
}

Input with_leading_axes(const Input& x, int rank) {
  if (!x || x.shape.rank() >= rank) return x;
  Input wider = x;
  wider.shape = {};
  wider.strides = {};
  for (int axis = x.shape.rank() - rank; axis < x.shape.rank(); ++axis) {
    wider.shape.push_back(axis < 0 ? 1 : x.shape[axis]);
    wider.strides.push_back(axis < 0 ? 0 : x.strides[axis]);
  }
  return wider;
}

void require_rank(const Shape& shape, const char* name, int least, int most) {
  if (shape.rank() >= least && shape.rank() <= most) return;
  const std::string range = std::to_string(least) + (most > least ? " to " + std::to_string(most) : "");
  detail::refuse(name + (" is " + to_string(shape)) + ", but must have " + range + " axes");
}

}  // namespace tierdnn::python
