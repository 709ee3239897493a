/// @file
/// tierdnn.h: memory and timing that work with or without a GPU.
#include "api/runtime/errors.hpp"
#include "api/runtime/staging.hpp"

using namespace tierdnn;

cudnnStatus_t tierdnnMalloc(cudnnHandle_t handle, void** memory, size_t bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(memory);
    require(bytes <= PTRDIFF_MAX, "bytes is {}, which no memory holds", bytes);
    handle_of(handle).forbid_capture("allocating");
    *memory = handle_of(handle).device().allocate(bytes);
  });
}

cudnnStatus_t tierdnnFree(cudnnHandle_t handle, void* memory) {
  return entry([&] {
    Handle& state = handle_of(handle);
    if (memory == nullptr) return;
    (state.gpu() && state.gpu()->owns(memory) ? *state.gpu() : state.host()).release(memory);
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
