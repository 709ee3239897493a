/// @file
/// Finds what the emulator cannot run, before the compiler spends a page of errors on it, and some of what only nvcc
/// would refuse.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace simt::front_end {

struct Refusal {
  std::string file;
  int line = 0;
  std::string reason;
};

/// The first one outside the system's headers. The preprocessor's line markers give its place.
std::optional<Refusal> find_refusal(std::string_view preprocessed);

}  // namespace simt::front_end
