/// @file
/// The handle, its stream, and the version.
#include "api/runtime/handle.hpp"

#include "api/entry/descriptor.hpp"

using namespace tierdnn;

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) { return create(handle); }
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) { return destroy(handle); }

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return entry([&] { handle_of(handle).stream = stream; });
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream) {
  return entry([&] {
    REQUIRE_NON_NULL(stream);
    *stream = handle_of(handle).stream;
  });
}

size_t cudnnGetVersion() { return CUDNN_VERSION; }
size_t cudnnGetCudartVersion() { return TIERDNN_CUDART_VERSION; }

cudnnStatus_t cudnnGetProperty(libraryPropertyType type, int* value) {
  return entry([&] {
    require_enumerator(type, PATCH_LEVEL, "type");
    REQUIRE_NON_NULL(value);
    *value = std::array{CUDNN_MAJOR, CUDNN_MINOR, CUDNN_PATCHLEVEL}[type];
  });
}

size_t cudnnGetMaxDeviceVersion() { return CUDNN_MAX_DEVICE_VERSION; }

cudnnStatus_t cudnnGraphVersionCheck() { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnOpsVersionCheck() { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnCnnVersionCheck() { return CUDNN_STATUS_SUCCESS; }
cudnnStatus_t cudnnAdvVersionCheck() { return CUDNN_STATUS_SUCCESS; }

cudnnStatus_t cudnnQueryRuntimeError(cudnnHandle_t handle, cudnnStatus_t* found, cudnnErrQueryMode_t mode,
                                     cudnnRuntimeTag_t* /*tag*/) {
  const cudnnStatus_t status = entry([&] {
    REQUIRE_NON_NULL(handle, found);
    require_enumerator(mode, CUDNN_ERRQUERY_BLOCKING, "mode");
    *found = CUDNN_STATUS_SUCCESS;
  });
  return status == CUDNN_STATUS_SUCCESS && mode == CUDNN_ERRQUERY_BLOCKING ? tierdnnSynchronize(handle) : status;
}
