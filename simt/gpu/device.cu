/// @file
/// A GPU, through the CUDA runtime.
#include <mutex>
#include <new>
#include <optional>
#include <stdexcept>
#include <system_error>
#include <unordered_map>

#include <fcntl.h>
#include <unistd.h>

#include "simt/device.hpp"
#include "simt/gpu/driver.hpp"
#include "simt/gpu/launch.cuh"
#include "simt/host_device.hpp"

namespace simt {

void gpu::check(cudaError_t result, const char* doing) {
  if (result == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, or the next launch would be blamed for it.
  if (result == cudaErrorMemoryAllocation) throw std::bad_alloc();
  throw std::runtime_error(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(result));
}

namespace {

/// Each GPU has a context of its own, and a new one after a reset. A thread has none before it first uses the GPU.
std::optional<unsigned long long> current_context() {
  static const auto number_of = gpu::driver_function<decltype(cuCtxGetId)>("cuCtxGetId");
  unsigned long long number = 0;
  return number_of(nullptr, &number) == CUDA_SUCCESS ? std::optional(number) : std::nullopt;
}

}  // namespace

/// All threads share a kernel's limit, so it only ever rises: another may have asked for more and not launched yet.
void gpu::allow_shared_bytes(const void* kernel, std::size_t bytes) {
  constexpr std::size_t granted_without_asking = 48 * 1024;  // Static and dynamic together.
  if (bytes == 0) return;
  struct SharedBytes {
    std::size_t fixed, most_dynamic;
    std::optional<unsigned long long> granted_in;  ///< A limit holds for one context.
  };
  static std::mutex mutex;
  static auto& kernels = *new std::unordered_map<const void*, SharedBytes>;  // Static destructors may still launch.

  const std::scoped_lock lock(mutex);
  if (!kernels.contains(kernel)) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
    kernels[kernel] = {attributes.sharedSizeBytes};
  }
  SharedBytes& known = kernels[kernel];
  if (known.fixed + bytes <= granted_without_asking) return;
  const auto context = current_context();
  if (context && context == known.granted_in && bytes <= known.most_dynamic) return;
  const std::size_t limit = std::max(known.most_dynamic, bytes);
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(limit)),
        "asking for shared memory");
  known.most_dynamic = limit;
  known.granted_in = context;
}

namespace {

using gpu::check;

__global__ void keep_busy_kernel(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

/// Reading, unlike writing, leaves nothing dirty that the timed kernel would have to write back.
__global__ void read_through_cache_kernel(const int4* memory, std::size_t count) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) static_cast<void>(*reinterpret_cast<const volatile int*>(memory + i));
}

/// Has the operating system try, since it answers with an error where we would crash.
bool host_can_read(const void* memory) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "looking up a pointer");
  const bool readable = write(ends[1], memory, 1) == 1;
  for (const int end : ends) close(end);
  return readable;
}

class Event {
 public:
  explicit Event(Stream stream) {
    check(cudaEventCreate(&event_), "making an event");
    check(cudaEventRecord(event_, stream), "recording an event");
  }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }

  double seconds_since(const Event& start) const {
    float milliseconds = 0;
    check(cudaEventSynchronize(event_), "waiting for an event");
    check(cudaEventElapsedTime(&milliseconds, start.event_, event_), "reading an event");
    return milliseconds / 1e3;
  }

 private:
  cudaEvent_t event_{};
};

class GpuDevice : public Device {
 public:
  GpuDevice() {
    int index = 0;
    cudaDeviceProp properties{};
    check(cudaGetDevice(&index), "looking for a GPU");
    check(cudaGetDeviceProperties(&properties, index), "looking for a GPU");
    cudaFuncAttributes any_kernel{};
    check(cudaFuncGetAttributes(&any_kernel, keep_busy_kernel), "loading kernels that were built for another GPU");
    name_ = properties.name;
    properties_ = {.is_gpu = true,
                   .compute_capability = 10 * properties.major + properties.minor,
                   .compiled_for = any_kernel.ptxVersion,
                   .multiprocessors = properties.multiProcessorCount,
                   .shared_bytes_per_block = static_cast<int>(properties.sharedMemPerBlockOptin)};
    cache_bytes_ = properties.l2CacheSize;
    max_pitch_ = properties.memPitch;
  }

  const std::string& name() const override { return name_; }
  const DeviceProperties& properties() const override { return properties_; }

  void* allocate(std::size_t bytes) override {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "allocating");
    return memory;
  }

  void release(void* memory) noexcept override { cudaFree(memory); }

  bool owns(const void* memory) const override {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, memory), "looking up a pointer");
    return attributes.type == cudaMemoryTypeDevice || attributes.type == cudaMemoryTypeManaged;
  }

  /// CUDA knows nothing of what a graph will allocate when it runs. Unlike the host's memory, that cannot be read here.
  bool can_reach(const void* memory) const override {
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, memory), "looking up a pointer");
    if (attributes.type == cudaMemoryTypeUnregistered) return !host_can_read(memory);
    return attributes.type != cudaMemoryTypeHost || attributes.devicePointer == memory;
  }

  void copy(Stream stream, void* to, const void* from, Rows rows) override {
    if (rows.count > 1 && rows.bytes <= rows.pitch && rows.pitch <= max_pitch_) {
      check(cudaMemcpy2DAsync(to, rows.pitch, from, rows.pitch, rows.bytes, rows.count, cudaMemcpyDefault, stream),
            "copying");
      return;
    }
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::size_t offset = row * rows.pitch;
      check(cudaMemcpyAsync(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset, rows.bytes,
                            cudaMemcpyDefault, stream),
            "copying");
    }
  }

  void fill(Stream stream, void* to, unsigned char byte, std::size_t bytes) override {
    check(cudaMemsetAsync(to, byte, bytes, stream), "filling memory");
  }

  void synchronize(Stream stream) override { check(cudaStreamSynchronize(stream), "waiting for the stream"); }

  bool capturing(Stream stream) const override {
    cudaStreamCaptureStatus status{};
    check(cudaStreamIsCapturing(stream, &status), "asking about graph capture");
    return status != cudaStreamCaptureStatusNone;
  }

  double seconds_for(Stream stream, const std::function<void()>& work) override {
    const Event start(stream);
    work();
    return Event(stream).seconds_since(start);
  }

  double typical_seconds_for(Stream stream, const std::function<void()>& work) override {
    work();  // The first call may load its kernels.
    const double host_seconds = wall_seconds_for(work);
    const Allocation filler = simt::allocate(*this, 2 * cache_bytes_);
    const std::size_t filler_vectors = 2 * cache_bytes_ / sizeof(int4);

    // The GPU is kept busy while the host queues the work, so the events do not time the host. Clocks are under 3 GHz.
    const auto head_start_cycles = static_cast<long long>(3e9 * std::min(2 * host_seconds + 50e-6, 0.01));
    return median_seconds([&] {
      launch(read_through_cache_kernel, static_cast<unsigned>(filler_vectors / 256 + 1), 256, 0, stream,
             reinterpret_cast<const int4*>(filler.get()), filler_vectors);
      launch(keep_busy_kernel, 1, 1, 0, stream, head_start_cycles);
      return seconds_for(stream, work);
    });
  }

 private:
  std::string name_;
  DeviceProperties properties_{};
  std::size_t cache_bytes_ = 0;
  std::size_t max_pitch_ = 0;
};

}  // namespace

void check_launches() { check(cudaGetLastError(), "launching a kernel"); }

std::unique_ptr<Device> open_device() { return std::make_unique<GpuDevice>(); }

}  // namespace simt
