/// @file
/// Dropout's descriptor and entry points.
#include "api/entry/dropout.hpp"

#include "api/runtime/staging.hpp"

using namespace tierdnn;

namespace {

/// Checks the arguments that setting and restoring share. Without new states, the old ones stay.
cudnnDropoutStruct updated(cudnnDropoutDescriptor_t dropoutDesc, float rate, void* states, size_t statesBytes,
                           unsigned long long seed) {
  REQUIRE_NON_NULL(dropoutDesc);
  require(rate >= 0 && rate <= 1, "the rate is {}, but must be from 0 to 1", rate);
  cudnnDropoutStruct next = *dropoutDesc;
  if (states == nullptr && next.settings) {
    next.settings->rate = rate;
    return next;
  }
  if (states != nullptr) require_room("states", statesBytes, sizeof(DropoutState));
  require(reinterpret_cast<std::uintptr_t>(states) % alignof(DropoutState) == 0, "states is not aligned to 8 bytes");
  next.settings = {rate, raw_bytes("states", sizeof(DropoutState), states)};
  next.seed = seed;
  return next;
}

DropoutProblem problem_of(cudnnDropoutDescriptor_t dropoutDesc, const Tensor& from, const Tensor& to, void* reserve,
                          size_t reserveBytes) {
  const std::int64_t bytes = mask_bytes(from.elements());
  require_room("reserve", reserveBytes, bytes);
  return {dropout_of(dropoutDesc), from, to, raw_bytes("reserve", bytes, reserve)};
}

}  // namespace

cudnnStatus_t cudnnCreateDropoutDescriptor(cudnnDropoutDescriptor_t* dropoutDesc) { return create(dropoutDesc); }
cudnnStatus_t cudnnDestroyDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc) { return destroy(dropoutDesc); }

cudnnStatus_t cudnnDropoutGetStatesSize(cudnnHandle_t handle, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(handle, bytes);
    *bytes = sizeof(DropoutState);
  });
}

cudnnStatus_t cudnnDropoutGetReserveSpaceSize(cudnnTensorDescriptor_t xDesc, size_t* bytes) {
  return entry([&] {
    REQUIRE_NON_NULL(bytes);
    *bytes = mask_bytes(settings_of(xDesc, "x").elements());
  });
}

cudnnStatus_t cudnnSetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle, float rate,
                                        void* states, size_t statesBytes, unsigned long long seed) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    const cudnnDropoutStruct next = updated(dropoutDesc, rate, states, statesBytes, seed);
    const DropoutState first{seed, 0};
    if (states != nullptr) copy_now(*handle, states, &first, sizeof first);
    *dropoutDesc = next;
  });
}

cudnnStatus_t cudnnRestoreDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle, float rate,
                                            void* states, size_t statesBytes, unsigned long long seed) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    *dropoutDesc = updated(dropoutDesc, rate, states, statesBytes, seed);
  });
}

cudnnStatus_t cudnnGetDropoutDescriptor(cudnnDropoutDescriptor_t dropoutDesc, cudnnHandle_t handle, float* rate,
                                        void** states, unsigned long long* seed) {
  return entry([&] {
    REQUIRE_NON_NULL(handle);
    const Dropout dropout = dropout_of(dropoutDesc);
    if (rate != nullptr) *rate = dropout.rate;
    if (states != nullptr) *states = dropout.states.data;
    if (seed != nullptr) *seed = dropoutDesc->seed;
  });
}

cudnnStatus_t cudnnDropoutForward(cudnnHandle_t handle, cudnnDropoutDescriptor_t dropoutDesc,
                                  cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t yDesc, void* y,
                                  void* reserve, size_t reserveBytes) {
  return entry([&] {
    const DropoutForward p{problem_of(dropoutDesc, bind("x", xDesc, x), bind("y", yDesc, y), reserve, reserveBytes)};
    dispatch(handle, p);
  });
}

cudnnStatus_t cudnnDropoutBackward(cudnnHandle_t handle, cudnnDropoutDescriptor_t dropoutDesc,
                                   cudnnTensorDescriptor_t dyDesc, const void* dy, cudnnTensorDescriptor_t dxDesc,
                                   void* dx, void* reserve, size_t reserveBytes) {
  return entry([&] {
    const DropoutBackward p{
        problem_of(dropoutDesc, bind("dy", dyDesc, dy), bind("dx", dxDesc, dx), reserve, reserveBytes)};
    dispatch(handle, p);
  });
}
