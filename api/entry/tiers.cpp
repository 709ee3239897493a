/// @file
/// tierdnn.h: choosing the tier, the device and the rung.
#include "api/runtime/environment.hpp"
#include "api/runtime/ladder.hpp"

using namespace tierdnn;

const char* tierdnnGetVersion() { return TIERDNN_VERSION; }

cudnnStatus_t tierdnnSetTier(cudnnHandle_t handle, int tier) {
  return entry([&] {
    Handle& state = handle_of(handle);
    state.select(tier, state.device_kind());
  });
}

cudnnStatus_t tierdnnGetTier(cudnnHandle_t handle, int* tier) {
  return entry([&] {
    REQUIRE_NON_NULL(tier);
    *tier = handle_of(handle).tier();
  });
}

cudnnStatus_t tierdnnSetDevice(cudnnHandle_t handle, tierdnnDevice_t device) {
  return entry([&] {
    Handle& state = handle_of(handle);
    require_enumerator(device, TIERDNN_DEVICE_CHECKED, "device");
    state.select(state.tier(), device);
  });
}

cudnnStatus_t tierdnnGetDevice(cudnnHandle_t handle, tierdnnDevice_t* device, const char** name) {
  return entry([&] {
    const Handle& state = handle_of(handle);
    REQUIRE_NON_NULL(device, name);
    *device = state.device_kind();
    const char* emulator = *device == TIERDNN_DEVICE_CHECKED ? "CPU emulator, checked" : "CPU emulator";
    *name = *device == TIERDNN_DEVICE_GPU ? state.gpu()->name().c_str() : emulator;
  });
}

cudnnStatus_t tierdnnListRungs(cudnnHandle_t handle, int capacity, int* count, tierdnnRung_t rungs[]) {
  return entry([&] {
    REQUIRE_NON_NULL(count);
    require(rungs != nullptr || capacity <= 0, "rungs is null, but capacity is {}", capacity);
    const std::vector<tierdnnRung_t> all = all_rungs(handle_of(handle));
    *count = static_cast<int>(all.size());
    std::copy_n(all.begin(), std::clamp(capacity, 0, *count), rungs);
  });
}

cudnnStatus_t tierdnnSetRung(cudnnHandle_t handle, const char* name) {
  return entry([&] {
    if (name == nullptr) {
      handle_of(handle).forced_rung.clear();
    } else {
      force_rung(handle_of(handle), name, "name");
    }
  });
}

cudnnStatus_t tierdnnGetLastRung(cudnnHandle_t handle, const char** name) {
  return entry([&] {
    REQUIRE_NON_NULL(name);
    const Plan* plan = handle_of(handle).last_plan.get();
    *name = plan ? plan->rung->info.name : nullptr;
  });
}

cudnnStatus_t tierdnnGetDeclineReason(cudnnHandle_t handle, const char* name, const char** reason) {
  return entry([&] {
    const Plan* plan = handle_of(handle).last_plan.get();
    REQUIRE_NON_NULL(name, reason);
    *reason = nullptr;
    if (plan == nullptr) return;
    for (const Plan::Declined& declined : plan->declined) {
      if (std::string_view(name) == declined.rung->info.name) *reason = declined.reason;
    }
  });
}

cudnnStatus_t tierdnnSetTrace(cudnnHandle_t handle, const char* where) {
  return entry([&] {
    Handle& state = handle_of(handle);
    state.trace = open_trace(where ? where : "", "where");
  });
}

cudnnStatus_t tierdnnSetDryRun(cudnnHandle_t handle, int on) {
  return entry([&] { handle_of(handle).dry_run = on != 0; });
}

cudnnStatus_t tierdnnGetLastEstimate(cudnnHandle_t handle, double* seconds, size_t* workspaceBytes) {
  return entry([&] {
    const Plan* plan = handle_of(handle).last_plan.get();
    REQUIRE_NON_NULL(seconds, workspaceBytes);
    require(plan != nullptr, "the handle has had no operation yet");
    *seconds = plan->cost / 1e6;
    *workspaceBytes = plan->workspace_bytes;
  });
}
