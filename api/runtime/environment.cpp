#include "api/runtime/environment.hpp"

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "api/runtime/ladder.hpp"
#include "api/runtime/summary.hpp"

namespace tierdnn {
namespace {

/// An empty variable counts as unset.
std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::int64_t step_limit_in(const std::string& text) {
  if (text.empty()) return simt::checked::default_step_limit;
  std::int64_t limit = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), limit);
  require(error == std::errc() && *end == '\0' && limit > 0,
          "TIERDNN_STEP_LIMIT is '{}', but must be a whole number above 0", text);
  return limit;
}

tierdnnDevice_t device_in(const std::string& text, bool has_gpu) {
  if (text.empty()) return has_gpu ? TIERDNN_DEVICE_GPU : TIERDNN_DEVICE_EMULATOR;
  require(text == "gpu" || text == "emulator" || text == "checked",
          "TIERDNN_DEVICE is '{}', but must be gpu, emulator or checked", text);
  if (text == "gpu") return TIERDNN_DEVICE_GPU;
  return text == "checked" ? TIERDNN_DEVICE_CHECKED : TIERDNN_DEVICE_EMULATOR;
}

}  // namespace

std::shared_ptr<std::FILE> open_trace(const std::string& where, const char* source) {
  if (where.empty() || where == "0") return nullptr;
  if (where == "1") return {stderr, [](std::FILE*) {}};
  std::FILE* file = std::fopen(where.c_str(), "ae");  // Appending lets several handles share the file.
  if (file == nullptr) {
    refuse(CUDNN_STATUS_BAD_PARAM, "{} is '{}', which cannot be written ({}); it must be 0, 1 or a file", source, where,
           std::strerror(errno));
  }
  return {file, [](std::FILE* opened) { std::fclose(opened); }};
}

void apply_environment(Handle& handle) {
  const std::string tier = variable("TIERDNN_TIER"), rung = variable("TIERDNN_RUNG");
  require(tier.empty() || tier == "0" || tier == "1" || tier == "2", "TIERDNN_TIER is '{}', but must be 0, 1 or 2",
          tier);
  const tierdnnDevice_t device = device_in(variable("TIERDNN_DEVICE"), handle.gpu() != nullptr);
  handle.step_limit = step_limit_in(variable("TIERDNN_STEP_LIMIT"));
  handle.select(0, device);

  // A rung that is named brings its tier along. Otherwise it would be ignored on a machine without a GPU.
  // So do the checks, which would find nothing on tier 0.
  int default_tier = (handle.gpu() || device == TIERDNN_DEVICE_CHECKED) && has_kernels(load_module(device)) ? 2 : 0;
  if (!rung.empty()) default_tier = force_rung(handle, rung, "TIERDNN_RUNG");
  handle.select(tier.empty() ? default_tier : std::stoi(tier), device);

  handle.verifier = Verifier(variable("TIERDNN_VERIFY"));
  handle.trace = open_trace(variable("TIERDNN_TRACE"), "TIERDNN_TRACE");
  Summary::get();  // Refuses a file that cannot be written now, and not at the first call.
  Summary::note("handle", handle.gpu() ? "-" : handle.why_no_gpu());
}

}  // namespace tierdnn
