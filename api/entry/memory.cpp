/// @file
/// tierdnn.h: memory and timing that work with or without a GPU.
#include <mutex>
#include <set>

#include "api/runtime/errors.hpp"
#include "api/runtime/staging.hpp"

using namespace tierdnn;

namespace {

/// The host memory that tierdnnMalloc() has given out. Asking CUDA would not do: once the GPU has been reset, it takes
/// its own old pointers for the host's.
struct HostAllocations {
  std::mutex mutex;
  std::set<void*> pointers;
};

HostAllocations& host_allocations() {
  static auto& all = *new HostAllocations;  // Outlives the program's static destructors.
  return all;
}

}  // namespace

cudnnStatus_t tierdnnMalloc(cudnnHandle_t handle, void** memory, size_t bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(memory);
    require(bytes <= PTRDIFF_MAX, "bytes is {}, which no memory holds", bytes);
    Handle& state = handle_of(handle);
    state.forbid_capture("allocating");
    simt::Allocation allocation = allocate(state.device(), bytes);
    if (!state.device().properties().is_gpu) {
      const std::scoped_lock lock(host_allocations().mutex);
      host_allocations().pointers.insert(allocation.get());
    }
    *memory = allocation.release();
  });
}

cudnnStatus_t tierdnnFree(cudnnHandle_t handle, void* memory) {
  return entry([&] {
    Handle& state = handle_of(handle);
    if (memory == nullptr) return;
    std::unique_lock lock(host_allocations().mutex);
    if (host_allocations().pointers.erase(memory) > 0) return state.host().release(memory);
    lock.unlock();
    require(state.gpu() && state.gpu()->owns(memory), "memory is not from tierdnnMalloc, or has been freed");
    state.gpu()->release(memory);
  });
}

cudnnStatus_t tierdnnMemcpy(cudnnHandle_t handle, void* to, const void* from, size_t bytes) {
  return entry([&] {
    Handle& state = handle_of(handle);
    if (bytes == 0) return;
    REQUIRE_NON_NULL(to, from);
    copy_now(state, to, from, bytes);
  });
}

cudnnStatus_t tierdnnSynchronize(cudnnHandle_t handle) {
  return entry([&] {
    Handle& state = handle_of(handle);
    state.forbid_capture("waiting");
    most_capable(state).synchronize(state.stream);
  });
}

cudnnStatus_t tierdnnTime(cudnnHandle_t handle, void (*work)(void* argument), void* argument, double* seconds) {
  return entry([&] {
    Handle& state = handle_of(handle);
    require(work != nullptr, "work is null");
    REQUIRE_NON_NULL(seconds);
    state.forbid_capture("timing");
    *seconds = state.device().typical_seconds_for(state.stream, [&] { work(argument); });
  });
}
