/// @file
/// The runtime, with the C++ overloads that take any type of pointer, a variable itself, or a kernel itself.
#pragma once

#define __CUDA_RUNTIME_H__  // Programs test for it.

#include "cuda_runtime_api.h"
#include "library_types.h"

static inline struct cudaExtent make_cudaExtent(size_t width, size_t height, size_t depth) {
  const struct cudaExtent extent = {width, height, depth};
  return extent;
}

static inline struct cudaPos make_cudaPos(size_t x, size_t y, size_t z) {
  const struct cudaPos position = {x, y, z};
  return position;
}

static inline struct cudaPitchedPtr make_cudaPitchedPtr(void* memory, size_t pitch, size_t width, size_t height) {
  const struct cudaPitchedPtr pointer = {memory, pitch, width, height};
  return pointer;
}

#ifdef __cplusplus

#include "simt/emulator/rewritten.hpp"

namespace simt::cuda {

template <class T>
void** untyped(T** pointer) {
  return static_cast<void**>(const_cast<void*>(static_cast<const volatile void*>(pointer)));
}

template <class T>
const void* symbol(const volatile T& variable) {
  return const_cast<const void*>(static_cast<const volatile void*>(&variable));
}

}  // namespace simt::cuda

template <class T>
cudaError_t cudaMalloc(T** memory, size_t bytes) {
  return cudaMalloc(simt::cuda::untyped(memory), bytes);
}

template <class T>
cudaError_t cudaMallocAsync(T** memory, size_t bytes, cudaStream_t stream) {
  return cudaMallocAsync(simt::cuda::untyped(memory), bytes, stream);
}

template <class T>
cudaError_t cudaMallocPitch(T** memory, size_t* pitch, size_t width, size_t height) {
  return cudaMallocPitch(simt::cuda::untyped(memory), pitch, width, height);
}

template <class T>
cudaError_t cudaMallocManaged(T** memory, size_t bytes, unsigned flags = cudaMemAttachGlobal) {
  return cudaMallocManaged(simt::cuda::untyped(memory), bytes, flags);
}

template <class T>
cudaError_t cudaMallocHost(T** memory, size_t bytes, unsigned flags = 0) {
  return cudaHostAlloc(simt::cuda::untyped(memory), bytes, flags);
}

template <class T>
cudaError_t cudaHostAlloc(T** memory, size_t bytes, unsigned flags) {
  return cudaHostAlloc(simt::cuda::untyped(memory), bytes, flags);
}

template <class T>
cudaError_t cudaHostGetDevicePointer(T** on_device, void* on_host, unsigned flags) {
  return cudaHostGetDevicePointer(simt::cuda::untyped(on_device), on_host, flags);
}

// CUDA 13 names the place with a struct.
inline cudaError_t cudaMemPrefetchAsync(const void* memory, size_t bytes, cudaMemLocation place, unsigned /*flags*/,
                                        cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(memory, bytes, place.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : place.id,
                              stream);
}

inline cudaError_t cudaMemAdvise(const void* memory, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation place) {
  return cudaMemAdvise(memory, bytes, advice, place.type == cudaMemLocationTypeHost ? cudaCpuDeviceId : place.id);
}

template <class T>
cudaError_t cudaGetSymbolAddress(void** address, const T& variable) {
  return cudaGetSymbolAddress(address, simt::cuda::symbol(variable));
}

template <class T>
cudaError_t cudaGetSymbolSize(size_t* bytes, const T& variable) {
  return cudaGetSymbolSize(bytes, simt::cuda::symbol(variable));
}

template <class T>
cudaError_t cudaMemcpyToSymbol(const T& variable, const void* from, size_t bytes, size_t offset = 0,
                               cudaMemcpyKind kind = cudaMemcpyHostToDevice) {
  return cudaMemcpyToSymbol(simt::cuda::symbol(variable), from, bytes, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyFromSymbol(void* to, const T& variable, size_t bytes, size_t offset = 0,
                                 cudaMemcpyKind kind = cudaMemcpyDeviceToHost) {
  return cudaMemcpyFromSymbol(to, simt::cuda::symbol(variable), bytes, offset, kind);
}

template <class T>
cudaError_t cudaMemcpyToSymbolAsync(const T& variable, const void* from, size_t bytes, size_t offset = 0,
                                    cudaMemcpyKind kind = cudaMemcpyHostToDevice, cudaStream_t stream = nullptr) {
  return cudaMemcpyToSymbolAsync(simt::cuda::symbol(variable), from, bytes, offset, kind, stream);
}

template <class T>
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const T& variable, size_t bytes, size_t offset = 0,
                                      cudaMemcpyKind kind = cudaMemcpyDeviceToHost, cudaStream_t stream = nullptr) {
  return cudaMemcpyFromSymbolAsync(to, simt::cuda::symbol(variable), bytes, offset, kind, stream);
}

inline cudaError_t cudaEventCreate(cudaEvent_t* event, unsigned flags) {
  return cudaEventCreateWithFlags(event, flags);
}

/// The form before CUDA 12.
inline cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph, cudaGraphNode_t* /*failed*/,
                                        char* /*log*/, size_t /*log_bytes*/) {
  return cudaGraphInstantiate(executable, graph);
}

template <class... Parameters>
cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                             size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return cudaLaunchKernel(simt::emulator::untyped(kernel), grid, block, arguments, shared_bytes, stream);
}

template <class... Parameters>
cudaError_t cudaLaunchCooperativeKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void** arguments,
                                        size_t shared_bytes = 0, cudaStream_t stream = nullptr) {
  return cudaLaunchCooperativeKernel(simt::emulator::untyped(kernel), grid, block, arguments, shared_bytes, stream);
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel), attribute, value);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
  return cudaFuncGetAttributes(attributes, reinterpret_cast<const void*>(kernel));
}

template <class Kernel>
cudaError_t cudaFuncSetCacheConfig(Kernel* kernel, cudaFuncCache preference) {
  return cudaFuncSetCacheConfig(reinterpret_cast<const void*>(kernel), preference);
}

template <class Kernel>
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Kernel kernel, int threads,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, reinterpret_cast<const void*>(kernel), threads,
                                                       shared_bytes);
}

/// The largest block among those that keep the most threads resident, and the grid that fills the device with it.
template <class Kernel>
cudaError_t cudaOccupancyMaxPotentialBlockSize(int* grid, int* block, Kernel kernel, size_t shared_bytes = 0,
                                               int largest_block = 0) {
  int multiprocessors = 0;
  cudaError_t error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
  *grid = *block = 0;
  for (int threads = largest_block > 0 && largest_block < 1024 ? largest_block : 1024;
       threads > 0 && error == cudaSuccess; threads = (threads - 1) / warpSize * warpSize) {
    int blocks = 0;
    error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared_bytes);
    if (multiprocessors * blocks * threads <= *grid * *block) continue;
    *grid = multiprocessors * blocks;
    *block = threads;
  }
  return error;
}

#endif
