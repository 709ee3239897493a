#include "simt/cuda/runtime/profile.hpp"

#include <charconv>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iomanip>

#include "simt/cuda/runtime/reports.hpp"

namespace simt::cuda {
namespace {

checked::Profile& whole_profile() {
  static checked::Profile& profile = *new checked::Profile;
  return profile;
}

/// tools/command/run_profile.cpp reads it.
void write_profile() {
  const char* path = std::getenv("TIERDNN_PROFILE");
  std::ofstream out(path, std::ios::app);
  out.precision(17);
  for (const checked::KernelProfile& kernel : whole_profile().kernels) {
    out << std::quoted(kernel.name) << ' ' << kernel.launches << ' ' << kernel.blocks << ' ' << kernel.threads << ' '
        << kernel.lines.size() << '\n';
    for (const auto& [file, line, operation, counts, worst] : kernel.lines) {
      out << std::quoted(file) << ' ' << line << ' ' << static_cast<int>(operation) << ' ' << counts.requests << ' '
          << counts.lanes << ' ' << counts.bytes << ' ' << counts.transactions << ' ' << counts.ideal << ' '
          << worst.lanes << ' ' << worst.bytes << ' ' << worst.transactions << ' ' << worst.ideal;
      for (const std::int64_t offset : worst.offsets) out << ' ' << offset;
      out << '\n';
    }
  }
  if (!out.flush()) remark("the profile cannot be written to " + std::string(path));
}

}  // namespace

void follow_environment(checked::Watch& watch) {
  if (throws_mistakes) return;  // The labs' checker has settings of its own.
  if (const char* limit = std::getenv("TIERDNN_STEP_LIMIT"); limit && *limit) {
    const auto [end, error] = std::from_chars(limit, limit + std::strlen(limit), watch.step_limit);
    if (error != std::errc() || *end != '\0' || watch.step_limit <= 0)
      report_and_stop("TIERDNN_STEP_LIMIT is '" + std::string(limit) + "', but must be a whole number above 0",
                      nullptr);
  }
  static const bool is_profiled = std::getenv("TIERDNN_PROFILE") != nullptr && std::atexit(write_profile) == 0;
  if (is_profiled) watch.profile = &whole_profile();
}

}  // namespace simt::cuda
