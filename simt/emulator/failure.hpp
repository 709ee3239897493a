/// @file
/// How a launch fails on the emulator, with or without the checks.
#pragma once

#include <stdexcept>
#include <string>

#include "simt/emulator/language.hpp"

namespace simt::emulator {

struct Failure : std::runtime_error {
  enum Kind { refused, past_bounds, trap, assertion, misuse, deadlock };

  Failure(Kind kind, const std::string& report) : std::runtime_error(report), kind(kind) {}

  Kind kind;
};

/// Ends the running launch, which then throws the failure. The kernel's own stack is not unwound.
[[noreturn]] void fail(const Failure& failure);

/// Empty if a GPU would run it.
std::string why_refused(dim3 grid, dim3 block, std::size_t shared_bytes);

/// Whether the caller is one of a kernel's threads.
bool in_kernel();

}  // namespace simt::emulator
