/**
 * @file
 * The handle, its stream, and the version.
 */
#ifndef TIERDNN_CUDNN_HANDLE_H
#define TIERDNN_CUDNN_HANDLE_H

#include "status.h"

/* Programs expect <cudnn.h> to bring in the CUDA runtime. Without a toolkit, two of its types are all we need. */
#if !defined(TIERDNN_NO_CUDA_HEADERS) && __has_include(<cuda_runtime_api.h>)
#include <cuda_runtime_api.h>
#include <library_types.h>
#elif !defined(__CUDACC__)
/** A queue of GPU work. Null is the default stream. */
typedef struct CUstream_st* cudaStream_t;
/** A part of the version number. */
typedef enum libraryPropertyType_t { MAJOR_VERSION, MINOR_VERSION, PATCH_LEVEL } libraryPropertyType;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/** A tier, a device and a stream. One thread may use it at a time. */
typedef struct cudnnContext* cudnnHandle_t;

/** Makes a handle for the current GPU, if any, and reads the `TIERDNN_` environment variables. */
cudnnStatus_t cudnnCreate(cudnnHandle_t* handle);

/** Frees a handle. Null is allowed. */
cudnnStatus_t cudnnDestroy(cudnnHandle_t handle);

/** Orders the handle's later calls on `stream`. */
cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream);

/** Gives the handle's stream. */
cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t* stream);

/** Returns the version of cuDNN that the library follows, as in `CUDNN_VERSION`. */
size_t cudnnGetVersion(void);

/** Returns the version of the CUDA runtime that the kernels were built with, or 0 for a build without CUDA. */
size_t cudnnGetCudartVersion(void);

/** Gives one part of cudnnGetVersion(). */
cudnnStatus_t cudnnGetProperty(libraryPropertyType type, int* value);

#ifdef __cplusplus
}
#endif

#endif
