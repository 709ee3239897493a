/// @file
/// What a cudnnHandle_t points to.
#pragma once

#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "api/runtime/errors.hpp"
#include "api/runtime/modules.hpp"
#include "api/runtime/plan_cache.hpp"
#include "api/runtime/registered.hpp"
#include "api/runtime/verify/verifier.hpp"
#include "simt/host_device.hpp"

namespace tierdnn {

struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

class Handle {
 public:
  /// Looks for a GPU, and reads the environment.
  Handle();

  int tier() const { return tier_; }
  tierdnnDevice_t device_kind() const { return device_kind_; }
  /// Loads and creates all that the pair needs now, so that no later call has to. A refusal changes nothing.
  void select(int tier, tierdnnDevice_t device_kind);

  /// Null if there is none. Even on tier 0 it is needed, to stage GPU pointers.
  simt::Device* gpu() const { return gpu_.get(); }
  const std::string& why_no_gpu() const { return why_no_gpu_; }
  simt::Device& host() { return host_; }
  /// Where the current tier computes.
  simt::Device& device() { return tier_ > 0 && device_kind_ == TIERDNN_DEVICE_GPU ? *gpu_ : host_; }
  /// Tiers 1 and 2 only.
  const Module& module() const { return *module_; }
  Context context(void* workspace = nullptr);
  /// Refuses if the stream is recording a CUDA graph, which `activity` would break.
  void forbid_capture(const char* activity) const;

  simt::Stream stream = nullptr;

  std::string forced_rung;                ///< Empty for the usual choice.
  std::deque<RegisteredRung> registered;  ///< The newest first.
  bool dry_run = false;                   ///< Whether calls are only planned, as for an H100.
  PlanCache plans;
  std::shared_ptr<const Plan> last_plan;

  std::shared_ptr<std::FILE> trace;  ///< Null unless tracing is on.
  Verifier verifier;
  std::optional<simt::checked::Profile> profile;  ///< While one is being taken.
  std::int64_t step_limit = 0;                    ///< For the checks.

 private:
  int tier_ = 0;
  tierdnnDevice_t device_kind_ = TIERDNN_DEVICE_EMULATOR;
  const Module* module_ = nullptr;
  simt::HostDevice host_{"CPU"};
  std::unique_ptr<simt::Device> gpu_;
  std::string why_no_gpu_;
  std::unique_ptr<simt::Blas> blas_;
};

/// Refuses null.
Handle& handle_of(cudnnHandle_t handle);

}  // namespace tierdnn

struct cudnnContext : tierdnn::Handle {};
