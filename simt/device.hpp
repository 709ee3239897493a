/// @file
/// What host code needs from the place where kernels run: memory, copies and a clock.
/// A failure is thrown, as std::bad_alloc when memory runs out and as std::runtime_error otherwise.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "simt/device_properties.hpp"

namespace simt {

/// Every allocation starts at a multiple of this, as CUDA's do.
inline constexpr std::size_t allocation_alignment = 256;

/// `count` runs of `bytes` each, `pitch` bytes apart on both sides of a copy.
struct Rows {
  std::size_t bytes;
  std::size_t count = 1;
  std::size_t pitch = 0;
};

class Device {
 public:
  virtual ~Device() = default;

  virtual const std::string& name() const = 0;
  virtual const DeviceProperties& properties() const = 0;

  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  /// Whether `memory` is this device's own rather than the host's.
  virtual bool owns(const void* memory) const = 0;
  /// Whether its kernels can use `memory` where it lies, as they can pinned memory and what a captured graph allocates.
  virtual bool can_reach(const void* memory) const = 0;

  /// Either end may be in host memory.
  virtual void copy(Stream stream, void* to, const void* from, Rows rows) = 0;
  virtual void fill(Stream stream, void* to, unsigned char byte, std::size_t bytes) = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Whether the stream is recording a CUDA graph, during which nothing may allocate or wait.
  virtual bool capturing(Stream stream) const = 0;

  /// Runs `work` once and waits for it.
  virtual double seconds_for(Stream stream, const std::function<void()>& work) = 0;
  /// Runs `work` several times, as a benchmark would.
  virtual double typical_seconds_for(Stream stream, const std::function<void()>& work) = 0;
};

struct Release {
  Device* device = nullptr;
  void operator()(void* memory) const { device->release(memory); }
};

/// Memory that is freed with its owner.
using Allocation = std::unique_ptr<std::byte, Release>;

inline Allocation allocate(Device& device, std::size_t bytes) {
  return {static_cast<std::byte*>(device.allocate(bytes)), Release{&device}};
}

/// Throws if a launch has failed. `<<<...>>>` itself says nothing, and leaves its error for cudaGetLastError.
void check_launches();

/// The GPU that is current, or the emulator, according to the build. Throws if there is no usable GPU.
std::unique_ptr<Device> open_device();

}  // namespace simt
