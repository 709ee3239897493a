/// @file
/// The runtime's types and constants, with CUDA's names and numbers. Plain C.
#pragma once

#define __DRIVER_TYPES_H__  // Programs test for it.

#include <limits.h>
#include <stddef.h>

#include "vector_types.h"

/// Each error's name, number and description.
#define SIMT_CUDA_ERRORS(X)                                                                              \
  X(cudaSuccess, 0, "no error")                                                                          \
  X(cudaErrorInvalidValue, 1, "invalid argument")                                                        \
  X(cudaErrorMemoryAllocation, 2, "out of memory")                                                       \
  X(cudaErrorInitializationError, 3, "initialization error")                                             \
  X(cudaErrorCudartUnloading, 4, "driver shutting down")                                                 \
  X(cudaErrorInvalidConfiguration, 9, "invalid configuration argument")                                  \
  X(cudaErrorInvalidPitchValue, 12, "invalid pitch argument")                                            \
  X(cudaErrorInvalidSymbol, 13, "invalid device symbol")                                                 \
  X(cudaErrorInvalidDevicePointer, 17, "invalid device pointer")                                         \
  X(cudaErrorInvalidMemcpyDirection, 21, "invalid copy direction for memcpy")                            \
  X(cudaErrorInsufficientDriver, 35, "the driver is too old")                                            \
  X(cudaErrorInvalidDeviceFunction, 98, "invalid device function")                                       \
  X(cudaErrorNoDevice, 100, "no CUDA-capable device is detected")                                        \
  X(cudaErrorInvalidDevice, 101, "invalid device ordinal")                                               \
  X(cudaErrorNoKernelImageForDevice, 209, "no kernel image is available")                                \
  X(cudaErrorUnsupportedLimit, 215, "the limit is not supported")                                        \
  X(cudaErrorInvalidResourceHandle, 400, "invalid resource handle")                                      \
  X(cudaErrorIllegalState, 401, "the operation cannot be performed in the present state")                \
  X(cudaErrorNotReady, 600, "device not ready")                                                          \
  X(cudaErrorIllegalAddress, 700, "an illegal memory access was encountered")                            \
  X(cudaErrorLaunchOutOfResources, 701, "too many resources requested for launch")                       \
  X(cudaErrorLaunchTimeout, 702, "the launch timed out and was terminated")                              \
  X(cudaErrorPeerAccessAlreadyEnabled, 704, "peer access is already enabled")                            \
  X(cudaErrorAssert, 710, "device-side assert triggered")                                                \
  X(cudaErrorHostMemoryAlreadyRegistered, 712, "the memory is already registered")                       \
  X(cudaErrorHostMemoryNotRegistered, 713, "the memory is not registered")                               \
  X(cudaErrorIllegalInstruction, 715, "an illegal instruction was encountered")                          \
  X(cudaErrorMisalignedAddress, 716, "misaligned address")                                               \
  X(cudaErrorLaunchFailure, 719, "unspecified launch failure")                                           \
  X(cudaErrorCooperativeLaunchTooLarge, 720, "too many blocks in cooperative launch")                    \
  X(cudaErrorNotSupported, 801, "operation not supported")                                               \
  X(cudaErrorStreamCaptureUnsupported, 900, "operation not permitted when stream is capturing")          \
  X(cudaErrorStreamCaptureInvalidated, 901, "operation failed due to a previous error during capture")   \
  X(cudaErrorStreamCaptureUnmatched, 903, "the capture was not begun in this stream")                    \
  X(cudaErrorStreamCaptureUnjoined, 904, "capturing stream has unjoined work")                           \
  X(cudaErrorStreamCaptureImplicit, 906, "the default stream would wait for a stream that is capturing") \
  X(cudaErrorCapturedEvent, 907, "the event was last recorded in a capturing stream")                    \
  X(cudaErrorUnknown, 999, "unknown error")

#define SIMT_ENUMERATOR(name, number, text) name = (number),
typedef enum cudaError { SIMT_CUDA_ERRORS(SIMT_ENUMERATOR) } cudaError_t;
#undef SIMT_ENUMERATOR

// Memory.
enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
};
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
enum cudaMemoryAdvise {
  cudaMemAdviseSetReadMostly = 1,
  cudaMemAdviseUnsetReadMostly,
  cudaMemAdviseSetPreferredLocation,
  cudaMemAdviseUnsetPreferredLocation,
  cudaMemAdviseSetAccessedBy,
  cudaMemAdviseUnsetAccessedBy
};
enum cudaMemLocationType { cudaMemLocationTypeInvalid, cudaMemLocationTypeDevice, cudaMemLocationTypeHost };

struct cudaMemLocation {
  enum cudaMemLocationType type;
  int id;
};

struct cudaPointerAttributes {
  enum cudaMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
};

struct cudaExtent {
  size_t width, height, depth;
};

struct cudaPos {
  size_t x, y, z;
};

struct cudaPitchedPtr {
  void* ptr;
  size_t pitch, xsize, ysize;
};

struct cudaMemcpy3DParms {
  void* srcArray;
  struct cudaPos srcPos;
  struct cudaPitchedPtr srcPtr;
  void* dstArray;
  struct cudaPos dstPos;
  struct cudaPitchedPtr dstPtr;
  struct cudaExtent extent;
  enum cudaMemcpyKind kind;
};

#define cudaHostAllocDefault 0
#define cudaHostAllocPortable 1
#define cudaHostAllocMapped 2
#define cudaHostAllocWriteCombined 4
#define cudaHostRegisterDefault 0
#define cudaHostRegisterPortable 1
#define cudaHostRegisterMapped 2
#define cudaMemAttachGlobal 1
#define cudaMemAttachHost 2
#define cudaMemAttachSingle 4

// Streams, events and graphs.
typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
typedef struct CUgraphNode_st* cudaGraphNode_t;
typedef void (*cudaHostFn_t)(void* data);
typedef void (*cudaStreamCallback_t)(cudaStream_t stream, cudaError_t status, void* data);

enum cudaStreamCaptureMode {
  cudaStreamCaptureModeGlobal,
  cudaStreamCaptureModeThreadLocal,
  cudaStreamCaptureModeRelaxed
};
enum cudaStreamCaptureStatus {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive,
  cudaStreamCaptureStatusInvalidated
};

#define cudaStreamLegacy ((cudaStream_t)1)
#define cudaStreamPerThread ((cudaStream_t)2)
#define cudaStreamDefault 0
#define cudaStreamNonBlocking 1
#define cudaEventDefault 0
#define cudaEventBlockingSync 1
#define cudaEventDisableTiming 2
#define cudaEventWaitDefault 0
#define CUDART_CB
#define CUDARTAPI

// Kernels.
enum cudaFuncAttribute {
  cudaFuncAttributeMaxDynamicSharedMemorySize = 8,
  cudaFuncAttributePreferredSharedMemoryCarveout
};
enum cudaSharedCarveout {
  cudaSharedmemCarveoutDefault = -1,
  cudaSharedmemCarveoutMaxL1,
  cudaSharedmemCarveoutMaxShared = 100
};
enum cudaFuncCache {
  cudaFuncCachePreferNone,
  cudaFuncCachePreferShared,
  cudaFuncCachePreferL1,
  cudaFuncCachePreferEqual
};
enum cudaSharedMemConfig {
  cudaSharedMemBankSizeDefault,
  cudaSharedMemBankSizeFourByte,
  cudaSharedMemBankSizeEightByte
};

struct cudaFuncAttributes {
  size_t sharedSizeBytes, constSizeBytes, localSizeBytes;
  int maxThreadsPerBlock, numRegs, ptxVersion, binaryVersion, cacheModeCA, maxDynamicSharedSizeBytes,
      preferredShmemCarveout;
};

// The nodes of a graph.
struct cudaKernelNodeParams {
  void* func;
  dim3 gridDim, blockDim;
  unsigned sharedMemBytes;
  void **kernelParams, **extra;
};

struct cudaMemsetParams {
  void* dst;
  size_t pitch;
  unsigned value, elementSize;
  size_t width, height;
};

struct cudaHostNodeParams {
  cudaHostFn_t fn;
  void* userData;
};

// The device.
enum cudaComputeMode {
  cudaComputeModeDefault,
  cudaComputeModeExclusive,
  cudaComputeModeProhibited,
  cudaComputeModeExclusiveProcess
};
enum cudaLimit { cudaLimitStackSize, cudaLimitPrintfFifoSize, cudaLimitMallocHeapSize };

#define cudaCpuDeviceId (-1)
#define cudaInvalidDeviceId (-2)
#define cudaDeviceScheduleAuto 0
#define cudaDeviceScheduleSpin 1
#define cudaDeviceScheduleYield 2
#define cudaDeviceScheduleBlockingSync 4
#define cudaDeviceBlockingSync 4
#define cudaDeviceMapHost 8

/// It keeps the fields that CUDA 13 removed, since most courses print them.
struct cudaDeviceProp {
  char name[256];
  int major, minor, multiProcessorCount, warpSize;
  size_t totalGlobalMem, totalConstMem, memPitch, textureAlignment, texturePitchAlignment;
  size_t sharedMemPerBlock, sharedMemPerBlockOptin, sharedMemPerMultiprocessor, reservedSharedMemPerBlock;
  int regsPerBlock, regsPerMultiprocessor;
  int maxThreadsPerBlock, maxThreadsDim[3], maxGridSize[3], maxThreadsPerMultiProcessor, maxBlocksPerMultiProcessor;
  int clockRate, memoryClockRate, memoryBusWidth, l2CacheSize, persistingL2CacheMaxSize;
  int deviceOverlap, asyncEngineCount, concurrentKernels, streamPrioritiesSupported, cooperativeLaunch;
  int canMapHostMemory, unifiedAddressing, managedMemory, concurrentManagedAccess, pageableMemoryAccess;
  int globalL1CacheSupported, localL1CacheSupported, memoryPoolsSupported, computePreemptionSupported;
  int computeMode, integrated, kernelExecTimeoutEnabled, ECCEnabled, tccDriver, isMultiGpuBoard;
  int cooperativeMultiDeviceLaunch, singleToDoublePrecisionPerfRatio, pciBusID, pciDeviceID, pciDomainID;
  int maxTexture1D, maxTexture2D[2], maxTexture3D[3], maxTexture1DLayered[2], maxTexture2DLayered[3];
  size_t surfaceAlignment;
};

/// Each attribute's name, number and field.
#define SIMT_CUDA_ATTRIBUTES(X)                                       \
  X(MaxThreadsPerBlock, 1, maxThreadsPerBlock)                        \
  X(MaxBlockDimX, 2, maxThreadsDim[0])                                \
  X(MaxBlockDimY, 3, maxThreadsDim[1])                                \
  X(MaxBlockDimZ, 4, maxThreadsDim[2])                                \
  X(MaxGridDimX, 5, maxGridSize[0])                                   \
  X(MaxGridDimY, 6, maxGridSize[1])                                   \
  X(MaxGridDimZ, 7, maxGridSize[2])                                   \
  X(MaxSharedMemoryPerBlock, 8, sharedMemPerBlock)                    \
  X(TotalConstantMemory, 9, totalConstMem)                            \
  X(WarpSize, 10, warpSize)                                           \
  X(MaxPitch, 11, memPitch)                                           \
  X(MaxRegistersPerBlock, 12, regsPerBlock)                           \
  X(ClockRate, 13, clockRate)                                         \
  X(TextureAlignment, 14, textureAlignment)                           \
  X(GpuOverlap, 15, deviceOverlap)                                    \
  X(MultiProcessorCount, 16, multiProcessorCount)                     \
  X(KernelExecTimeout, 17, kernelExecTimeoutEnabled)                  \
  X(Integrated, 18, integrated)                                       \
  X(CanMapHostMemory, 19, canMapHostMemory)                           \
  X(ComputeMode, 20, computeMode)                                     \
  X(ConcurrentKernels, 31, concurrentKernels)                         \
  X(EccEnabled, 32, ECCEnabled)                                       \
  X(PciBusId, 33, pciBusID)                                           \
  X(PciDeviceId, 34, pciDeviceID)                                     \
  X(MemoryClockRate, 36, memoryClockRate)                             \
  X(GlobalMemoryBusWidth, 37, memoryBusWidth)                         \
  X(L2CacheSize, 38, l2CacheSize)                                     \
  X(MaxThreadsPerMultiProcessor, 39, maxThreadsPerMultiProcessor)     \
  X(AsyncEngineCount, 40, asyncEngineCount)                           \
  X(UnifiedAddressing, 41, unifiedAddressing)                         \
  X(ComputeCapabilityMajor, 75, major)                                \
  X(ComputeCapabilityMinor, 76, minor)                                \
  X(StreamPrioritiesSupported, 78, streamPrioritiesSupported)         \
  X(MaxSharedMemoryPerMultiprocessor, 81, sharedMemPerMultiprocessor) \
  X(MaxRegistersPerMultiprocessor, 82, regsPerMultiprocessor)         \
  X(ManagedMemory, 83, managedMemory)                                 \
  X(PageableMemoryAccess, 88, pageableMemoryAccess)                   \
  X(ConcurrentManagedAccess, 89, concurrentManagedAccess)             \
  X(CooperativeLaunch, 95, cooperativeLaunch)                         \
  X(MaxSharedMemoryPerBlockOptin, 97, sharedMemPerBlockOptin)         \
  X(MaxBlocksPerMultiprocessor, 106, maxBlocksPerMultiProcessor)      \
  X(MemoryPoolsSupported, 115, memoryPoolsSupported)

#define SIMT_ENUMERATOR(name, number, field) cudaDevAttr##name = (number),
enum cudaDeviceAttr { SIMT_CUDA_ATTRIBUTES(SIMT_ENUMERATOR) };
#undef SIMT_ENUMERATOR
