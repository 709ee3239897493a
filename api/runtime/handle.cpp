#include "api/runtime/handle.hpp"

#include "api/runtime/environment.hpp"

namespace tierdnn {
namespace {

/// The GPU that a dry run plans for: an H100 SXM, on which the rungs' costs were fitted.
constexpr simt::DeviceProperties h100{.is_gpu = true,
                                      .compute_capability = 90,
                                      .compiled_for = 90,
                                      .multiprocessors = 132,
                                      .shared_bytes_per_block = 227 * 1024};

}  // namespace

Handle::Handle() {
  try {
    gpu_ = load_module(TIERDNN_DEVICE_GPU).open_device();
  } catch (const std::runtime_error& failure) {
    why_no_gpu_ = failure.what();
  }
  apply_environment(*this);
}

void Handle::select(int tier, tierdnnDevice_t device_kind) {
  require(tier >= 0 && tier <= 2, "tier is {}, but must be 0, 1 or 2", tier);
  require_support(device_kind != TIERDNN_DEVICE_GPU || gpu_, "there is no usable GPU: {}", why_no_gpu_);

  const bool same_device = device_kind == device_kind_;
  const Module* module = same_device ? module_ : nullptr;
  if (tier > 0 && module == nullptr) module = &load_module(device_kind);
  require_support(tier == 0 || has_kernels(*module), "tier is {}, but the student edition has tier 0 only", tier);
  if (tier == 2 && !(same_device && blas_)) {
    forbid_capture("the first switch to tier 2");
    blas_ = module->open_blas();
  } else if (!same_device) {
    blas_.reset();
  }
  tier_ = tier;
  device_kind_ = device_kind;
  module_ = module;
}

Context Handle::context(void* workspace) {
  return {stream, dry_run ? h100 : device().properties(), blas_.get(), workspace};
}

void Handle::forbid_capture(const char* activity) const {
  require_support(!gpu_ || !gpu_->capturing(stream), "{} cannot be captured in a CUDA graph", activity);
}

Handle& handle_of(cudnnHandle_t handle) {
  REQUIRE_NON_NULL(handle);
  return *handle;
}

}  // namespace tierdnn
