#include "simt/gpu/pool.hpp"

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

#include "simt/gpu/check.hpp"

namespace simt::gpu {
namespace {

/// While any stream is being captured, CUDA refuses to allocate for any other, unless the thread vouches for it.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// A stream with no work ahead of ours.
std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> idle_stream() {
  Stream stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);  // What stops this stops the next call too.
  return {stream, cudaStreamDestroy};
}

}  // namespace

unsigned long long number_of(Stream stream) {
  const RelaxedCapture relaxed;
  unsigned long long number = 0;
  check(cudaStreamGetId(stream, &number), "asking about a stream");
  return number;
}

Pool& Pool::of_current_gpu() {
  static std::mutex mutex;
  static auto& pools = *new std::map<int, Pool>;  // Static destructors may still launch kernels.
  int gpu = 0;
  check(cudaGetDevice(&gpu), "looking for a GPU");
  const std::scoped_lock lock(mutex);
  const auto found = pools.find(gpu);
  return found != pools.end() ? found->second : pools.emplace(gpu, Pool(gpu)).first->second;
}

Pool::Pool(int gpu) {
  const RelaxedCapture relaxed;
  int supported = 0;
  check(cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, gpu), "asking about memory pools");
  if (supported == 0) return;
  const cudaMemPoolProps properties{.allocType = cudaMemAllocationTypePinned,
                                    .location = {.type = cudaMemLocationTypeDevice, .id = gpu}};
  check(cudaMemPoolCreate(&pool_, &properties), "making a memory pool");

  // By default a pool empties itself whenever the host waits, and may make one stream wait for another's memory.
  std::uint64_t keep = UINT64_MAX;
  int may_add_waits = 0;
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &keep), "making a memory pool");
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolReuseAllowInternalDependencies, &may_add_waits),
        "making a memory pool");
}

void* Pool::allocate(Stream stream, std::size_t bytes) {
  const RelaxedCapture relaxed;
  void* data = nullptr;
  check(pool_ ? cudaMallocFromPoolAsync(&data, bytes, pool_, stream) : cudaMalloc(&data, bytes), "allocating");
  return data;
}

void Pool::release(Stream stream, void* data) noexcept {
  const RelaxedCapture relaxed;
  pool_ ? cudaFreeAsync(data, stream) : cudaFree(data);  // The second waits for the GPU.
}

void* Pool::allocate_now(std::size_t bytes) {
  const RelaxedCapture relaxed;
  const auto stream = idle_stream();
  void* data = allocate(stream.get(), bytes);
  check(cudaStreamSynchronize(stream.get()), "allocating");
  return data;
}

void Pool::release_now(void* data) noexcept {
  const RelaxedCapture relaxed;
  const auto stream = idle_stream();
  release(stream.get(), data);
  cudaStreamSynchronize(stream.get());
}

void Pool::trim() noexcept {
  const RelaxedCapture relaxed;
  if (pool_) cudaMemPoolTrimTo(pool_, 0);
}

}  // namespace simt::gpu
