#include "api/runtime/handle.hpp"

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <set>

#include "api/runtime/errors.hpp"
#include "api/runtime/summary.hpp"

namespace tierdnn {
namespace {

/// An empty variable counts as unset.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::shared_ptr<std::FILE> open_trace(const std::string& where) {
  if (where.empty() || where == "0") return nullptr;
  if (where == "1") return {stderr, [](std::FILE*) {}};
  std::FILE* file = std::fopen(where.c_str(), "ae");  // Appending lets several handles share the file.
  if (file == nullptr) {
    refuse(CUDNN_STATUS_BAD_PARAM, "TIERDNN_TRACE is '{}', which cannot be written ({}); it must be 0, 1 or a file",
           where, std::strerror(errno));
  }
  return {file, [](std::FILE* opened) { std::fclose(opened); }};
}

/// The student edition leaves them out, since they would answer the labs.
bool has_kernels(const Module& module) { return !module.tier1.empty(); }

}  // namespace

Handle::Handle() {
  try {
    gpu_ = load_module(TIERDNN_DEVICE_GPU).open_device();
  } catch (const std::runtime_error& failure) {
    why_no_gpu_ = failure.what();
  }
  read_environment();
}

void Handle::read_environment() {
  const std::string tier = variable("TIERDNN_TIER");
  const std::string device = variable("TIERDNN_DEVICE");
  const std::string rung = variable("TIERDNN_RUNG");
  require(tier.empty() || tier == "0" || tier == "1" || tier == "2", "TIERDNN_TIER is '{}', but must be 0, 1 or 2",
          tier);
  require(device.empty() || device == "gpu" || device == "emulator" || device == "checked",
          "TIERDNN_DEVICE is '{}', but must be gpu, emulator or checked", device);
  if (const std::string limit = variable("TIERDNN_STEP_LIMIT"); !limit.empty()) {
    const auto [end, error] = std::from_chars(limit.data(), limit.data() + limit.size(), step_limit_);
    require(error == std::errc() && *end == '\0' && step_limit_ > 0,
            "TIERDNN_STEP_LIMIT is '{}', but must be a whole number above 0", limit);
  }

  const bool wants_gpu = device.empty() ? gpu_ != nullptr : device == "gpu";
  select(0, wants_gpu ? TIERDNN_DEVICE_GPU : device == "checked" ? TIERDNN_DEVICE_CHECKED : TIERDNN_DEVICE_EMULATOR);

  // A rung that is named brings its tier along. Otherwise it would be ignored on a machine without a GPU.
  // So do the checks, which would find nothing on tier 0.
  int default_tier = (gpu_ || device == "checked") && has_kernels(load_module(device_kind_)) ? 2 : 0;
  if (!rung.empty()) default_tier = force_rung(rung, "TIERDNN_RUNG");
  select(tier.empty() ? default_tier : std::stoi(tier), device_kind_);

  verifier = Verifier(variable("TIERDNN_VERIFY"));
  trace_ = open_trace(variable("TIERDNN_TRACE"));
  Summary::get();  // Refuses a file that cannot be written now, and not at the first call.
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

void Handle::run(const Rung& rung, const Call& call, Workspace workspace) {
  for (const RegisteredRung& own : registered) {
    if (&own.record() == &rung) return own.run(call, stream);
  }
  const Context given = context(workspace.data);
  const auto work = [&] { rung.run(call.problem, given); };
  if (tier_ == 0 || module_->watch == nullptr) return work();

  simt::checked::Watch watch{
      {{"the workspace", workspace.data, workspace.bytes}}, profile ? &*profile : nullptr, step_limit_};
  for (const Operand& operand : call.operands) {
    const Tensor& tensor = *operand.tensor;
    watch.buffers.push_back({tensor.name, tensor.data, static_cast<std::size_t>(tensor.span_bytes()), operand.written});
  }
  module_->watch(watch, work);
}

void Handle::forbid_capture(const char* activity) const {
  require_support(!gpu_ || !gpu_->capturing(stream), "{} cannot be captured in a CUDA graph", activity);
}

std::vector<const Rung*> Handle::ladder(std::string_view operation) const {
  std::vector<const Rung*> found;
  const auto search = [&](const Rungs& rungs) {
    for (const Rung& rung : rungs) {
      if (rung.operation == operation) found.push_back(&rung);
    }
  };
  if (tier_ == 2) search(module_->tier2);
  search(tier_ == 0 ? reference_rungs() : module_->tier1);
  return found;
}

std::vector<tierdnnRung_t> Handle::all_rungs() const {
  const Module& module = load_module(device_kind_);
  std::vector<tierdnnRung_t> all;
  int tier = 0;
  for (const Rungs* rungs : {&reference_rungs(), &module.tier1, &module.tier2}) {
    for (const RegisteredRung& own : registered) {
      if (own.about().tier == tier) all.push_back(own.about());
    }
    for (const Rung& rung : *rungs) all.push_back({rung.operation.data(), rung.info.name, tier, rung.info.idea});
    ++tier;
  }
  return all;
}

int Handle::force_rung(const std::string& name, const char* source) {
  std::set<std::string> seen;
  std::string names;
  for (const tierdnnRung_t& rung : all_rungs()) {
    if (rung.name == name) {
      forced_rung_ = name;
      return rung.tier;
    }
    if (seen.insert(rung.name).second) names += (names.empty() ? "" : ", ") + std::string(rung.name);
  }
  refuse(CUDNN_STATUS_BAD_PARAM, "{} is '{}', but must be one of {}", source, name, names);
}

Handle& handle_of(cudnnHandle_t handle) {
  REQUIRE_NON_NULL(handle);
  return *handle;
}

}  // namespace tierdnn
