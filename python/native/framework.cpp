#include "python/native/framework.hpp"

#include <map>
#include <memory>

namespace tierdnn::python {
namespace {

nb::handle framework_of;  // Never released, since static destructors run after Python has ended.

bool is_aligned(const nb::dlpack::dltensor& tensor) {
  return (reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset) % ((tensor.dtype.bits + 7) / 8) == 0;
}

}  // namespace

/// DLPack 1.3's table of C functions, which a type offers so that no capsule need be made for each array.
struct Framework::Exchange {
  std::uint32_t major_version, minor_version;
  const void *older_table, *allocate, *to_managed, *from_managed;
  int (*describe)(void* array, nb::dlpack::dltensor* tensor);
  int (*current_stream)(int device_type, std::int32_t device, void** stream);
};

void Framework::connect(nb::object find) { framework_of = find.release(); }

const Framework& Framework::of(nb::handle given, const char* name) {
  static auto& by_type = *new std::map<PyObject*, Framework>;  // The GIL guards it.
  const nb::handle type = given.type();
  if (const auto known = by_type.find(type.ptr()); known != by_type.end()) return known->second;
  return by_type.emplace(type.ptr(), Framework(framework_of(given, name), type)).first->second;
}

Framework::Framework(nb::object adapter, nb::handle type)
    : type_(nb::borrow(type)),
      adapter_(std::move(adapter)),
      export_(adapter_.attr("export")),
      empty_(adapter_.attr("empty")),
      has_strides_(is_true(adapter_.attr("has_strides"))) {
  const nb::object capsule = adapter_.attr("exchange")(type);
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api")) return;
  const auto* table = static_cast<const Exchange*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (table->major_version != 1 || table->describe == nullptr) return;
  exchange_ = table;
  new_empty_ = type.attr("new_empty_strided");
  is_negated_ = type.attr("is_neg");
  requires_grad_ = nb::steal(PyUnicode_InternFromString("requires_grad"));
}

Exported Framework::export_array(nb::handle given, const char* name) const {
  // DLPack knows of neither flag, so such a tensor goes by way of the adapter. So does one that needs aligning.
  if (exchange_ && !is_true(given.attr(requires_grad_)) && !is_true(is_negated_(given))) {
    Exported exported = export_new(given);
    if (is_aligned(exported.tensor)) return exported;
  }
  auto array = std::make_unique<nb::ndarray<nb::ro>>();
  if (!nb::try_cast(export_(given), *array, false)) {
    detail::refuse(name + (" is " + text_of(given.attr("dtype"))) + ", which DLPack cannot carry");
  }
  const nb::dlpack::dltensor tensor{const_cast<void*>(array->data()),
                                    {array->device_type(), array->device_id()},
                                    static_cast<std::int32_t>(array->ndim()),
                                    array->dtype(),
                                    const_cast<std::int64_t*>(array->shape_ptr()),
                                    const_cast<std::int64_t*>(array->stride_ptr())};
  const auto release = [](void* held) noexcept { delete static_cast<nb::ndarray<nb::ro>*>(held); };
  return {tensor, nb::capsule(array.release(), release)};
}

Exported Framework::export_new(nb::handle made) const {
  if (!exchange_) return export_array(made, "a result");
  Exported exported{{}, nb::borrow(made)};
  if (exchange_->describe(made.ptr(), &exported.tensor) != 0) throw nb::python_error();
  return exported;
}

nb::object Framework::empty(nb::handle like, nb::handle shape, nb::handle strides,
                            std::optional<cudnnDataType_t> type) const {
  if (type) return empty_(like, shape, strides, name_of(*type));
  return exchange_ ? new_empty_(like, shape, strides) : empty_(like, shape, strides, nb::none());
}

std::optional<cudaStream_t> Framework::stream(int gpu) const {
  void* stream = nullptr;
  if (exchange_) {
    if (exchange_->current_stream(nb::device::cuda::value, gpu, &stream) != 0) throw nb::python_error();
    return static_cast<cudaStream_t>(stream);
  }
  const nb::object address = adapter_.attr("stream")(gpu);
  if (address.is_none()) return std::nullopt;
  return static_cast<cudaStream_t>(PyLong_AsVoidPtr(address.ptr()));
}

}  // namespace tierdnn::python
