/// @file
/// cuBLAS's handle and its settings, and the names of its statuses.
#include <cublasLt.h>

#include "simt/cuda/libraries/cublas_call.hpp"
#include "simt/cuda/libraries/handles.hpp"

struct cublasLtContext {};

namespace simt::cublas {

bool is_live(cublasHandle_t handle) { return cuda::Handles<cublasContext>::contains(handle); }

namespace {

template <class Setting>
cublasStatus_t set(cublasHandle_t handle, Setting cublasContext::* setting, Setting value, bool is_valid = true) {
  if (!is_live(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (!is_valid) return CUBLAS_STATUS_INVALID_VALUE;
  handle->*setting = value;
  return CUBLAS_STATUS_SUCCESS;
}

template <class Setting>
cublasStatus_t get(cublasHandle_t handle, Setting cublasContext::* setting, Setting* value) {
  if (!is_live(handle)) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (value == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *value = handle->*setting;
  return CUBLAS_STATUS_SUCCESS;
}

template <class Context>
cublasStatus_t create_handle(Context** handle) {
  if (handle == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *handle = cuda::Handles<Context>::create();
  return CUBLAS_STATUS_SUCCESS;
}

template <class Context>
cublasStatus_t destroy_handle(Context* handle) {
  return cuda::Handles<Context>::destroy(handle) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_INITIALIZED;
}

struct StatusText {
  const char *name, *meaning;
};

StatusText text_of(cublasStatus_t status) {
  switch (status) {
    case CUBLAS_STATUS_SUCCESS: return {"CUBLAS_STATUS_SUCCESS", "success"};
    case CUBLAS_STATUS_NOT_INITIALIZED: return {"CUBLAS_STATUS_NOT_INITIALIZED", "the handle is not a live one"};
    case CUBLAS_STATUS_ALLOC_FAILED: return {"CUBLAS_STATUS_ALLOC_FAILED", "memory ran out"};
    case CUBLAS_STATUS_INVALID_VALUE: return {"CUBLAS_STATUS_INVALID_VALUE", "an argument is not valid"};
    case CUBLAS_STATUS_ARCH_MISMATCH: return {"CUBLAS_STATUS_ARCH_MISMATCH", "the device lacks what the call needs"};
    case CUBLAS_STATUS_MAPPING_ERROR: return {"CUBLAS_STATUS_MAPPING_ERROR", "a copy to or from the device failed"};
    case CUBLAS_STATUS_EXECUTION_FAILED: return {"CUBLAS_STATUS_EXECUTION_FAILED", "the work could not run"};
    case CUBLAS_STATUS_INTERNAL_ERROR: return {"CUBLAS_STATUS_INTERNAL_ERROR", "the library failed"};
    case CUBLAS_STATUS_NOT_SUPPORTED: return {"CUBLAS_STATUS_NOT_SUPPORTED", "the library does not do that"};
    case CUBLAS_STATUS_LICENSE_ERROR: return {"CUBLAS_STATUS_LICENSE_ERROR", "a licence is missing"};
  }
  return {"an unknown status", "an unknown status"};
}

}  // namespace
}  // namespace simt::cublas

using namespace simt::cublas;

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return create_handle(handle); }
cublasStatus_t cublasDestroy(cublasHandle_t handle) { return destroy_handle(handle); }
cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) { return create_handle(handle); }
cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) { return destroy_handle(handle); }

cublasStatus_t cublasGetVersion(cublasHandle_t, int* version) {
  if (version == nullptr) return CUBLAS_STATUS_INVALID_VALUE;
  *version = CUBLAS_VERSION;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  return set(handle, &cublasContext::stream, stream);
}

cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream) {
  return get(handle, &cublasContext::stream, stream);
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
  return set(handle, &cublasContext::pointer_mode, mode, mode <= CUBLAS_POINTER_MODE_DEVICE);
}

cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) {
  return get(handle, &cublasContext::pointer_mode, mode);
}

cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  const int plain_mode = mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  return set(handle, &cublasContext::math, mode, plain_mode >= 0 && plain_mode <= CUBLAS_TF32_TENSOR_OP_MATH);
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  return get(handle, &cublasContext::math, mode);
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t) {
  Call call("cublasSetWorkspace", handle);
  call.require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0, "the workspace", "must be aligned to 256 bytes");
  return call.status();
}

const char* cublasGetStatusName(cublasStatus_t status) { return text_of(status).name; }
const char* cublasGetStatusString(cublasStatus_t status) { return text_of(status).meaning; }
