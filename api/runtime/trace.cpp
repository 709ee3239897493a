#include "api/runtime/trace.hpp"

#include <fmt/format.h>

#include "api/runtime/problem_line.hpp"

namespace tierdnn {

void run_and_trace(Handle& handle, const Call& call, const Choice& choice, const std::function<void()>& run) {
  simt::Device& device = handle.device();
  const char* place = device.facts().is_gpu ? "gpu" : handle.tier() == 0 ? "cpu" : "emulated";
  std::string line =
      fmt::format("{} | tier {} {} | {} | ", ProblemLine::of(call), handle.tier(), place, choice.rung->about.name);

  if (device.capturing(handle.stream)) {
    run();
    line += "captured";
  } else {
    line += fmt::format("{:.1f} us", 1e6 * device.seconds_for(handle.stream, run));
  }

  if (handle.tier() == 2 && call.algorithm && call.algorithm != choice.rung->about.algorithm) {
    line += fmt::format(" | in place of algorithm {}", *call.algorithm);
  }
  for (const auto& [rung, reason] : choice.declined)
    line += fmt::format(" | {} declined: {}", rung->about.name, reason);

  // One write for the whole line, so that threads do not interleave.
  std::fputs((line + '\n').c_str(), handle.trace());
  std::fflush(handle.trace());
}

}  // namespace tierdnn
