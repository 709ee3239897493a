/// @file
/// `tierdnn info` and `tierdnn list`: what this build and this machine offer.
#include <algorithm>

#include "tools/command/commands.hpp"

namespace tierdnn::tools {
namespace {

/// The device's name, or why it cannot be used.
std::string try_device(tierdnnDevice_t device) {
  try {
    const Handle handle;
    check(tierdnnSetDevice(handle, device));
    check(tierdnnSetTier(handle, 1));
    return handle.device_name();
  } catch (const Error& failure) {
    const std::string message = failure.what();
    return message.substr(message.find(": ") + 2);  // The function's name would only distract.
  }
}

}  // namespace

Report info_command() {
  const Handle handle;
  const std::size_t cudart = cudnnGetCudartVersion();
  const std::string cuda = std::to_string(cudart / 1000) + "." + std::to_string(cudart % 1000 / 10);
  return {.properties = {{"version", "TierDNN", tierdnnGetVersion()},
                         {"cudnn_interface", "cuDNN interface", std::to_string(cudnnGetVersion())},
                         {"cuda", "CUDA", cudart == 0 ? "built without" : cuda},
                         {"gpu", "GPU", try_device(TIERDNN_DEVICE_GPU)},
                         {"emulator", "Emulator", try_device(TIERDNN_DEVICE_EMULATOR)},
                         {"checked", "Checked", try_device(TIERDNN_DEVICE_CHECKED)},
                         {"tier", "Default tier", std::to_string(handle.tier())},
                         {"device", "Tiers 1 and 2", handle.device_name()}}};
}

Report list_command() {
  std::vector<tierdnnRung_t> rungs = Handle().rungs();
  std::ranges::stable_sort(rungs, {}, [](const tierdnnRung_t& rung) { return std::string_view(rung.operation); });
  Table table{
      "rungs", "", {{"operation", "operation"}, {"tier", "tier", Unit::count}, {"rung", "rung"}, {"idea", "idea"}}};
  for (const auto& [operation, name, tier, idea] : rungs) table.rows.push_back({operation, 1.0 * tier, name, idea});
  return {.tables = {table}};
}

}  // namespace tierdnn::tools
