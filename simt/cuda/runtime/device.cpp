/// @file
/// It has an A100's limits, but few multiprocessors, so that programs which fill the device keep their grids small.
#include "simt/cuda/runtime/device.hpp"

#include <array>

#include "simt/cuda/runtime/allocations.hpp"
#include "simt/cuda/runtime/streams.hpp"

using namespace simt::cuda;

const cudaDeviceProp& simt::cuda::device_properties() {
  static constexpr cudaDeviceProp properties = [] {
    cudaDeviceProp made{"TierDNN CPU emulator"};
    made.major = emulator_properties.compute_capability / 10;
    made.minor = emulator_properties.compute_capability % 10;
    made.multiProcessorCount = 8;
    made.warpSize = warp_size;
    made.totalGlobalMem = device_memory_bytes;
    made.totalConstMem = 64 << 10;
    made.memPitch = INT_MAX;
    made.textureAlignment = 512;
    made.sharedMemPerBlock = 48 << 10;
    made.sharedMemPerBlockOptin = emulator_properties.shared_bytes_per_block;
    made.reservedSharedMemPerBlock = 1 << 10;
    made.sharedMemPerMultiprocessor = made.sharedMemPerBlockOptin + made.reservedSharedMemPerBlock;
    made.regsPerBlock = made.regsPerMultiprocessor = 64 << 10;
    made.maxThreadsPerBlock = made.maxThreadsDim[0] = made.maxThreadsDim[1] = 1024;
    made.maxThreadsDim[2] = 64;
    made.maxGridSize[0] = INT_MAX;
    made.maxGridSize[1] = made.maxGridSize[2] = 65535;
    made.maxThreadsPerMultiProcessor = 2048;
    made.maxBlocksPerMultiProcessor = 32;
    made.clockRate = made.memoryClockRate = 1'000'000;  // In kHz, so that clock64() counts nanoseconds.
    made.memoryBusWidth = 64;
    made.l2CacheSize = 1 << 20;
    made.asyncEngineCount = 2;
    made.singleToDoublePrecisionPerfRatio = 2;
    made.deviceOverlap = made.concurrentKernels = made.streamPrioritiesSupported = made.cooperativeLaunch = 1;
    made.canMapHostMemory = made.unifiedAddressing = made.managedMemory = made.concurrentManagedAccess = 1;
    made.globalL1CacheSupported = made.localL1CacheSupported = made.memoryPoolsSupported = 1;
    return made;
  }();
  return properties;
}

namespace {

std::array<size_t, 3> device_limits{1 << 10, 1 << 20, 8 << 20};  // In the order of cudaLimit.

void require_device(int device) { require(device == 0, cudaErrorInvalidDevice); }

/// For settings that only a GPU's speed depends on.
cudaError_t accept() {
  return call([] {});
}

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) {
  return call([&] { output(count) = 1; });
}

cudaError_t cudaGetDevice(int* device) {
  return call([&] { output(device) = 0; });
}

cudaError_t cudaSetDevice(int device) {
  return call([&] { require_device(device); });
}

cudaError_t cudaChooseDevice(int* device, const cudaDeviceProp* /*wanted*/) { return cudaGetDevice(device); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  return call([&] {
    require_device(device);
    output(properties) = device_properties();
  });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return call([&] {
    require_device(device);
#define SIMT_CASE(name, number, field) \
  case cudaDevAttr##name: output(value) = static_cast<int>(device_properties().field); return;
    switch (attribute) { SIMT_CUDA_ATTRIBUTES(SIMT_CASE) }
#undef SIMT_CASE
    throw Error{cudaErrorInvalidValue};
  });
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int device, int peer) {
  return call([&] {
    require_device(device);
    require_device(peer);
    output(can) = 0;
  });
}

cudaError_t cudaDeviceEnablePeerAccess(int /*peer*/, unsigned /*flags*/) {
  return call([] { throw Error{cudaErrorInvalidDevice}; });
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return call([&] {
    require(limit < device_limits.size(), cudaErrorUnsupportedLimit);
    output(value) = device_limits[limit];
  });
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return call([&] {
    require(limit < device_limits.size(), cudaErrorUnsupportedLimit);
    device_limits[limit] = value;
  });
}

cudaError_t cudaSetDeviceFlags(unsigned /*flags*/) { return accept(); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return accept(); }
cudaError_t cudaDeviceSetSharedMemConfig(cudaSharedMemConfig /*banks*/) { return accept(); }
cudaError_t cudaProfilerStart() { return accept(); }
cudaError_t cudaProfilerStop() { return accept(); }

cudaError_t cudaDeviceGetSharedMemConfig(cudaSharedMemConfig* banks) {
  return call([&] { output(banks) = cudaSharedMemBankSizeFourByte; });
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  return call([&] { output(version) = CUDART_VERSION; });
}

cudaError_t cudaDriverGetVersion(int* version) { return cudaRuntimeGetVersion(version); }

cudaError_t cudaDeviceReset() {
  const Entry entry;
  forget_crash();
  return call([] {
    wait_for_device();
    for (auto& [start, allocation] : allocations()) {
      if (allocation.origin == Allocation::allocated && !allocation.is_freed) release(allocation);
    }
  });
}
