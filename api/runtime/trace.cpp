#include "api/runtime/trace.hpp"

#include <cerrno>
#include <cstring>

#include <fmt/compile.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include "api/runtime/errors.hpp"
#include "api/runtime/problem_line.hpp"
#include "api/runtime/summary.hpp"

namespace tierdnn {
namespace {

/// A named stretch on a profiler's timeline. Without a profiler it costs a test of one pointer.
class ProfilerRange {
 public:
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
#ifdef NVTX_VERSION
  explicit ProfilerRange(const char* name) { nvtxRangePushA(name); }
  ~ProfilerRange() { nvtxRangePop(); }
#else
  explicit ProfilerRange(const char*) {}
#endif
};

const char* place_of(Handle& handle) {
  if (handle.device().properties().is_gpu) return "gpu";
  return handle.tier() == 0 ? "cpu" : "emulated";
}

std::string trace_line(Handle& handle, const Call& call, const Choice& choice, const std::string& problem,
                       std::optional<double> seconds) {
  std::string line =
      fmt::format("{} | tier {} {} | {} | {}", problem, handle.tier(), place_of(handle), choice.rung->info.name,
                  seconds ? fmt::format("{:.1f} us", 1e6 * *seconds) : "captured");
  if (handle.tier() == 2 && call.algorithm && call.algorithm != choice.rung->info.algorithm) {
    line += fmt::format(" | in place of algorithm {}", *call.algorithm);
  }
  for (const auto& [rung, reason] : choice.declined) {
    line += fmt::format(" | {} declined: {}", rung->info.name, reason);
  }
  return line;
}

}  // namespace

void run_and_trace(Handle& handle, const Call& call, const Choice& choice, const std::function<void()>& run) {
  [[maybe_unused]] const ProfilerRange operation(call.operation.data()), rung(choice.rung->info.name);
  Summary* summary = Summary::get();
  if (summary == nullptr && handle.trace() == nullptr) return run();

  const std::string problem = ProblemLine::of(call);
  const std::string summarised = fmt::format(FMT_COMPILE("{}\t{}\t{}\t{}\t{}"), call.operation, handle.tier(),
                                             place_of(handle), choice.rung->info.name, problem);
  const bool sampled = summary && summary->count(summarised);

  std::optional<double> seconds;
  if ((sampled || handle.trace()) && !handle.device().capturing(handle.stream)) {
    seconds = handle.device().seconds_for(handle.stream, run);
  } else {
    run();
  }
  if (sampled) summary->write(summarised, seconds);
  if (handle.trace()) write_line(handle.trace(), "the trace", trace_line(handle, call, choice, problem, seconds));
}

void write_line(std::FILE* file, const char* name, const std::string& line) {
  if (std::fputs((line + '\n').c_str(), file) == EOF || std::fflush(file) != 0) {
    refuse(CUDNN_STATUS_EXECUTION_FAILED, "{} cannot be written: {}", name, std::strerror(errno));
  }
}

}  // namespace tierdnn
