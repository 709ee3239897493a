#include "api/entry/tensor.hpp"

#include <climits>

namespace tierdnn {

Tensor bind(const char* name, const Descriptor<Tensor>* descriptor, const void* data) {
  const Tensor tensor = bind_any(name, descriptor, data);
  require_floats(tensor);
  return tensor;
}

Tensor bind_any(const char* name, const Descriptor<Tensor>* descriptor, const void* data) {
  Tensor tensor = settings_of(descriptor, name);
  require_support(tensor.type != CUDNN_DATA_INT8x4 && tensor.type != CUDNN_DATA_UINT8x4,
                  "{}Desc is {}, which operations take only in the format NCHW_VECT_C", name, type_name(tensor.type));
  tensor.data = const_cast<void*>(data);
  tensor.name = name;
  return tensor;
}

Tensor raw_bytes(const char* name, std::int64_t bytes, const void* data) {
  require_support(bytes <= INT_MAX, "{} would be {} bytes, which is past the limit of 2^31", name, bytes);
  return packed(name, CUDNN_DATA_UINT8, {static_cast<int>(bytes)}, data);
}

void require_room(const char* name, std::size_t given_bytes, std::size_t needed_bytes) {
  require(given_bytes >= needed_bytes, "{} has {} bytes, but needs {}", name, given_bytes, needed_bytes);
}

double scalar_of(const void* scalar, cudnnDataType_t type, const char* name) {
  require(scalar != nullptr, "{} is null", name);
  return type == CUDNN_DATA_DOUBLE ? *static_cast<const double*>(scalar) : *static_cast<const float*>(scalar);
}

Blend blend_of(const void* alpha, const void* beta, cudnnDataType_t type) {
  return {scalar_of(alpha, type, "alpha"), scalar_of(beta, type, "beta")};
}

bool propagates(cudnnNanPropagation_t nanOption) {
  require_enumerator(nanOption, CUDNN_PROPAGATE_NAN, "nanOption");
  return nanOption == CUDNN_PROPAGATE_NAN;
}

cudnnNanPropagation_t nan_option(bool propagate) { return propagate ? CUDNN_PROPAGATE_NAN : CUDNN_NOT_PROPAGATE_NAN; }

}  // namespace tierdnn
