/// @file
/// What a cudnnHandle_t points to.
#pragma once

#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/runtime/call.hpp"
#include "api/runtime/choice.hpp"
#include "api/runtime/modules.hpp"
#include "api/runtime/registered.hpp"
#include "api/runtime/verify/verifier.hpp"
#include "simt/host_device.hpp"

namespace tierdnn {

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
  Context context(void* workspace = nullptr) { return {stream, device().properties(), blas_.get(), workspace}; }
  /// Runs the rung. On the checked device, its kernels may touch nothing but the operands, this workspace and its
  /// scratch.
  void run(const Rung& rung, const Call& call, Workspace workspace);
  /// Refuses if the stream is recording a CUDA graph, which `activity` would break.
  void forbid_capture(const char* activity) const;

  /// The current tier's rungs for one operation, in order of preference.
  std::vector<const Rung*> ladder(std::string_view operation) const;
  /// Every rung of every tier.
  std::vector<tierdnnRung_t> all_rungs() const;

  const std::string& forced_rung() const { return forced_rung_; }
  /// Returns the rung's tier. Refuses an unknown name, which came from `source`.
  int force_rung(const std::string& name, const char* source);
  void release_rung() { forced_rung_.clear(); }

  /// Null unless tracing is on.
  std::FILE* trace() const { return trace_.get(); }
  bool verifies() const { return verifier.is_on(); }

  simt::Stream stream = nullptr;
  Choice last_choice;
  PastChoices past_choices;
  std::deque<RegisteredRung> registered;          ///< The newest first.
  std::optional<simt::checked::Profile> profile;  ///< While one is being taken.
  Verifier verifier;

 private:
  void read_environment();

  int tier_ = 0;
  tierdnnDevice_t device_kind_ = TIERDNN_DEVICE_EMULATOR;
  const Module* module_ = nullptr;
  simt::HostDevice host_{"CPU"};
  std::unique_ptr<simt::Device> gpu_;
  std::string why_no_gpu_;
  std::unique_ptr<simt::Blas> blas_;
  std::string forced_rung_;
  std::int64_t step_limit_ = simt::checked::default_step_limit;
  std::shared_ptr<std::FILE> trace_;
};

/// Refuses null.
Handle& handle_of(cudnnHandle_t handle);

}  // namespace tierdnn

struct cudnnContext : tierdnn::Handle {};
