/// @file
/// The program that a student's file is linked into. main.cpp talks to the checker, and one of the on_*.cpp
/// makes the calls.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace lab {

/// A trace is a skim that also tells which bytes each launch has used.
enum class Mode { check, count, skim, trace, time };

struct Settings {
  Mode mode;
  int rubbish, spared_line;  ///< As simt/checked/rubbish.hpp has them.
  bool host_may_touch;
};

struct Buffer {
  /// Whether only its size has been sent. It then holds `pattern` over and over, or else zeros.
  bool is_hollow() const { return contents.size() < bytes; }

  std::string name;
  std::string contents;  ///< Before the call, and afterwards if it is written.
  std::size_t bytes;
  bool written;
  std::string pattern;  ///< Whole pages.
  void* on_device = nullptr;
};

struct Measurements {
  std::string profile;  ///< The launches' totals, then a line for each source line and kind of event.
  std::string spread;   ///< What checker/child.py's add_launches reads.
  std::string footprints;
  double seconds = 0;
};

/// As checker/calls.py has it.
struct Fault {
  std::string kind, report, file;
  int line = 0, barriers = 0;
};

/// Puts the buffers on the device, calls `work` and reads the outputs back. It may throw a Fault.
Measurements run(const Settings& settings, std::vector<Buffer>& buffers, const std::function<void()>& work);

/// A line for each read of something that had no value, in the last call.
std::string_view unset_reads();

/// Tells the checker, and ends the program. It leaves the heap alone, which may be in ruins. `calls` are the addresses
/// on the stack, which the checker turns into a line.
[[noreturn]] void end_with(std::string_view kind, std::string_view report, std::string_view calls);

/// Lab 1 defines it, since the library that it calls works on the buffers from the host.
[[gnu::weak]] extern const bool calls_library;

}  // namespace lab
