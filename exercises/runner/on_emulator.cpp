/// @file
/// Calls a lab's function under the checks. As on a GPU, host code cannot touch the buffers, so a launcher cannot do
/// its kernel's work.
#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <sstream>

#include <sys/mman.h>
#include <unistd.h>

#include "exercises/runner/runner.hpp"
#include "simt/checked/checked.hpp"
#include "simt/cuda/runtime/lending.hpp"

namespace lab {
namespace {

namespace checked = simt::checked;

/// About two seconds' worth, and many times what any lab's block needs.
constexpr std::int64_t step_limit = 300'000'000;
constexpr int touched_device_memory = 86;  // The exit status that checker/child.py knows.

// Buffers lie far apart, so that a stray index never lands in a neighbour.
constexpr std::size_t slot_bytes = 64 << 20, slots = 32;
char* const arena = static_cast<char*>(mmap(nullptr, slots* slot_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

void on_bad_access(int signal, siginfo_t* details, void*) {
  if (details->si_addr >= arena && details->si_addr < arena + slots * slot_bytes) _exit(touched_device_memory);
  std::signal(signal, SIG_DFL);
}

void protect(const std::vector<Buffer>& buffers, int access) {
  for (const Buffer& buffer : buffers) {
    if (mprotect(buffer.on_device, buffer.contents.size(), access) != 0) throw std::bad_alloc();
  }
}

std::string text_of(const checked::Profile& profile) {
  std::int64_t launches = 0, blocks = 0, most_threads = 0;
  std::ostringstream lines;
  lines.precision(15);
  for (const checked::KernelProfile& kernel : profile.kernels) {
    launches += kernel.launches;
    blocks += kernel.blocks;
    most_threads = std::max(most_threads, kernel.threads / kernel.launches);
    for (const auto& [file, line, operation, counts, worst] : kernel.lines) {
      if (operation == checked::Operation::code) continue;
      lines << line << '\t' << static_cast<int>(operation) << '\t';
      for (const double count : {counts.requests, counts.lanes, counts.bytes, counts.transactions, counts.ideal})
        lines << count << ' ';
      lines << '\t';
      for (int lane = 0; lane < simt::warp_size; ++lane) {
        if ((worst.lanes >> lane & 1) != 0) lines << worst.offsets[lane] << ' ';
      }
      lines << '\t' << file.substr(file.find_last_of("/\n") + 1) << '\n';
    }
  }
  return std::to_string(launches) + ' ' + std::to_string(blocks) + ' ' + std::to_string(most_threads) + '\n' +
         lines.str();
}

const char* name_of(checked::Mistake mistake) {
  return std::array{"out_of_bounds",         "misaligned",
                    "write_to_input",        "race",
                    "uninitialised_read",    "divergent_barrier",
                    "return_before_barrier", "absent_lane",
                    "missing_wait",          "misused_instruction",
                    "refused_launch",        "endless",
                    "cannot_check",          "on_host"}
      .at(static_cast<std::size_t>(mistake));
}

}  // namespace

Measurements run(Mode mode, std::vector<Buffer>& buffers, const std::function<void()>& work, bool host_may_touch) {
  struct sigaction action{};
  action.sa_sigaction = on_bad_access;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, nullptr);

  checked::Profile profile;
  checked::Watch watch{.profile = mode == Mode::count ? &profile : nullptr, .step_limit = step_limit};
  for (std::size_t slot = 1; Buffer & buffer : buffers) {
    if (slot == slots || buffer.contents.size() > slot_bytes / 2) throw std::length_error("the case is too large");
    buffer.on_device = arena + slot++ * slot_bytes;
    watch.buffers.push_back({buffer.name, buffer.on_device, buffer.contents.size(), buffer.written});
  }
  const auto with_access = [&](const std::function<void()>& action) {
    protect(buffers, PROT_READ | PROT_WRITE);
    action();
    if (!host_may_touch) protect(buffers, PROT_NONE);
  };
  watch.around_launch = with_access;
  simt::cuda::lend(watch.buffers, host_may_touch);

  with_access([&] {
    for (const Buffer& buffer : buffers) std::memcpy(buffer.on_device, buffer.contents.data(), buffer.contents.size());
  });
  try {
    checked::watch(watch, work);
  } catch (const checked::Fault& fault) {
    throw Fault{name_of(fault.mistake), fault.what(), fault.line.file, fault.line.number, fault.barriers};
  }
  with_access([&] {
    for (Buffer& buffer : buffers) std::memcpy(buffer.contents.data(), buffer.on_device, buffer.contents.size());
  });
  return {text_of(profile)};
}

}  // namespace lab
