#include "api/runtime/trace.hpp"

#include <cerrno>
#include <cstring>

#include <fmt/compile.h>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

#include "api/runtime/errors.hpp"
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

std::string trace_line(Handle& handle, const Plan& plan, const std::string& problem, std::optional<double> seconds) {
  std::string line = fmt::format("{} | tier {} {} | {} | {}", problem, handle.tier(), place_of(handle),
                                 plan.rung->info.name, seconds ? fmt::format("{:.1f} us", 1e6 * *seconds) : "captured");
  const std::optional<int> algorithm = plan.request.algorithm;
  if (handle.tier() == 2 && algorithm && algorithm != plan.rung->info.algorithm && !is_registered(*plan.rung)) {
    line += fmt::format(" | in place of algorithm {}", *algorithm);
  }
  for (const auto& [rung, reason] : plan.declined) {
    line += fmt::format(" | {} declined: {}", rung->info.name, reason);
  }
  return line;
}

}  // namespace

void run_and_trace(Handle& handle, const Plan& plan, const AnyProblem& problem, const std::function<void()>& run) {
  [[maybe_unused]] const ProfilerRange operation(problem.operation().name.data()), rung(plan.rung->info.name);
  Summary* summary = Summary::get();
  if (summary == nullptr && handle.trace == nullptr) return run();

  const std::string line = problem.line().text();
  const std::string summarised = fmt::format(FMT_COMPILE("{}\t{}\t{}\t{}\t{}"), problem.operation().name, handle.tier(),
                                             place_of(handle), plan.rung->info.name, line);
  const bool sampled = summary && summary->count(summarised);

  std::optional<double> seconds;
  if ((sampled || handle.trace) && !handle.device().capturing(handle.stream)) {
    seconds = handle.device().seconds_for(handle.stream, run);
  } else {
    run();
  }
  if (sampled) summary->write(summarised, seconds);
  if (handle.trace) write_line(handle.trace.get(), "the trace", trace_line(handle, plan, line, seconds));
}

void write_line(std::FILE* file, const char* name, const std::string& line) {
  if (std::fputs((line + '\n').c_str(), file) == EOF || std::fflush(file) != 0) {
    refuse(CUDNN_STATUS_EXECUTION_FAILED, "{} cannot be written: {}", name, std::strerror(errno));
  }
}

}  // namespace tierdnn
