/// @file
/// The program that a student's file is linked into. main.cpp talks to the checker, and on_emulator.cpp or on_gpu.cpp
/// makes the calls.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace lab {

enum class Mode { check, count, time };

struct Buffer {
  std::string name;
  std::string contents;  ///< Before the call, and afterwards if it is written.
  bool written;
  void* on_device = nullptr;
};

struct Measurements {
  std::string profile;  ///< The launches' totals, then a line for each source line and kind of event.
  double seconds = 0;
};

/// As checker/calls.py has it.
struct Fault {
  std::string kind, report, file;
  int line = 0, barriers = 0;
};

/// Puts the buffers on the device, calls `work` and reads the outputs back. It may throw a Fault.
Measurements run(Mode mode, std::vector<Buffer>& buffers, const std::function<void()>& work, bool host_may_touch);

/// Lab 1 defines it, since the library that it calls works on the buffers from the host.
[[gnu::weak]] extern const bool calls_library;

}  // namespace lab
