/// @file
/// Calls a lab's function under the checks. As on a GPU, host code cannot touch the buffers, so a launcher cannot do
/// its kernel's work.
#include <algorithm>
#include <array>
#include <cstring>
#include <sstream>

#include <sys/mman.h>

#include "exercises/runner/arena.hpp"
#include "exercises/runner/overflows.hpp"
#include "exercises/runner/runner.hpp"
#include "simt/checked/rubbish.hpp"
#include "simt/checked/source.hpp"
#include "simt/cuda/runtime/allocations.hpp"
#include "simt/cuda/runtime/checks.hpp"
#include "simt/cuda/runtime/lending.hpp"

namespace lab {
namespace {

namespace checked = simt::checked;

/// About five seconds' worth: enough for a lazy answer to scan a million numbers in one block.
constexpr std::int64_t step_limit = 800'000'000;
/// A skim's steps for each block. It ends early after so many blocks' worth, launches or allocated bytes in all.
constexpr std::int64_t skim_steps = 4'000'000, most_skim_blocks = 6, most_skim_launches = 64;
/// Enough for a block's loop to count past 65,535.
constexpr std::int64_t trace_steps = 4 * skim_steps;
constexpr std::size_t most_skim_bytes = 32 << 20, most_skim_transfer = 1 << 20;
struct SkimHasEnded {};

/// The last fields of checker/calls.py's Footprint, and then the buffer's name.
std::string text_of(const simt::cuda::Allocation& allocation, const simt::cuda::Ranges& ranges) {
  std::uint64_t bytes = 0, hash = 0;
  for (const auto& [begin, end] : ranges) {
    bytes += end - begin;
    for (const char* edge : {begin, end}) hash = (hash ^ hash >> 29 ^ allocation.offset_of(edge)) * 0x9E3779B97F4A7C15;
  }
  std::ostringstream line;
  line << ranges.size() << ' ' << bytes << ' ' << hash << ' ' << allocation.name << '\n';
  return line.str();
}

std::string text_of(const checked::Spread& spread) {
  const simt::cuda::Place launch = simt::cuda::calling_place();
  std::ostringstream line;
  line << spread.blocks << ' ' << spread.most_loaded << ' ' << spread.most_stored << ' ' << spread.longest_thread << ' '
       << spread.longest_thread_is_at.number << ' ' << (launch ? launch->number : 0) << ' ' << spread.cut_short;
  line << ' ' << take_overflow(spread);
  for (const std::int64_t accesses : spread.accesses) line << ' ' << accesses;
  return line.str() + '\n';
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

std::string_view unset_reads() { return checked::rubbish.reads(); }

Measurements run(const Settings& settings, std::vector<Buffer>& buffers, const std::function<void()>& work) {
  const bool is_trace = settings.mode == Mode::trace, is_skim = is_trace || settings.mode == Mode::skim;
  checked::Source::blames_headers = false;
  checked::rubbish.start(is_skim ? 0 : settings.rubbish, settings.spared_line);
  forget_overflows();
  place(buffers, settings.host_may_touch);

  checked::Profile profile;
  checked::Watch watch{.profile = settings.mode == Mode::count ? &profile : nullptr,
                       .step_limit = step_limit,
                       .skim_steps = is_trace  ? trace_steps
                                     : is_skim ? skim_steps
                                               : 0,
                       .scrambles_blocks = true};
  // The checks keep a footprint only of what may be written.
  for (const Buffer& buffer : buffers)
    watch.buffers.push_back({buffer.name, buffer.on_device, buffer.bytes, buffer.written || is_trace});
  const auto with_access = [&](const std::function<void()>& action) {
    protect(buffers, PROT_READ | PROT_WRITE);
    action();
    if (!settings.host_may_touch) protect(buffers, PROT_NONE);
  };
  watch.around_launch = [&](const std::function<void()>& launch) {
    try {
      with_access(launch);
    } catch (const std::bad_alloc&) {  // The runtime would make it an error code, which an answer may never ask for.
      if (is_skim) throw SkimHasEnded();
      throw Fault{"crash", "the checks ran out of memory in a launch"};
    }
  };
  simt::cuda::lend(watch.buffers, settings.host_may_touch);

  std::string spreads, footprints;
  std::int64_t steps = 0, launches = 0;
  std::size_t allocated = 0, transferred = 0, reach = 0;
  if (settings.mode != Mode::check) {
    watch.on_spread = [&](const checked::Spread& spread) {
      spreads += text_of(spread);
      steps += spread.steps;
      ++launches;
      if (is_skim && (steps > most_skim_blocks * watch.skim_steps || launches > most_skim_launches))
        throw SkimHasEnded();
    };
  }
  simt::cuda::lender().on_allocation = [&](void* memory, std::size_t bytes) {
    if (!memory) allocated += bytes;
    if (is_skim && !memory && allocated > most_skim_bytes) throw SkimHasEnded();
    if (!is_skim && memory) checked::rubbish.fill(memory, bytes);
  };
  simt::cuda::lender().wants_transfer = [&](std::size_t bytes) {
    transferred += bytes;
    return !is_skim || bytes <= most_skim_transfer;
  };
  simt::cuda::lender().on_use = [&](const simt::cuda::Allocation& allocation, const simt::cuda::Ranges& ranges,
                                    bool writes) {
    if (!ranges.empty()) reach = std::max<std::size_t>(reach, ranges.back().end - allocation.start);
    if (is_trace) footprints += std::to_string(launches) + (writes ? " 1 " : " 0 ") + text_of(allocation, ranges);
  };

  with_access([&] {
    for (const Buffer& buffer : buffers) std::memcpy(buffer.on_device, buffer.contents.data(), buffer.contents.size());
  });
  bool has_ended_early = false;
  try {
    checked::watch(watch, work);
  } catch (const checked::Fault& fault) {
    const int overflow = is_skim ? overflows().latest : 0;
    const std::string cause = overflow != 0 ? "\nAn int had overflowed on line " + std::to_string(overflow) + "." : "";
    throw Fault{name_of(fault.mistake), fault.what() + cause, fault.line.file, fault.line.number, fault.barriers};
  } catch (const SkimHasEnded&) {
    has_ended_early = true;
  }
  with_access([&] {
    for (Buffer& buffer : buffers) std::memcpy(buffer.contents.data(), buffer.on_device, buffer.contents.size());
  });
  const std::string totals =
      std::to_string(transferred) + ' ' + std::to_string(reach) + ' ' + std::to_string(overflows().first_product);
  return {text_of(profile), totals + (has_ended_early ? " 1\n" : " 0\n") + spreads, footprints};
}

}  // namespace lab
