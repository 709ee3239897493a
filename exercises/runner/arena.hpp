/// @file
/// Where a lab's buffers lie on the emulator: far apart, so that a stray index never lands in a neighbour.
#pragma once

#include <vector>

#include "exercises/runner/runner.hpp"

namespace lab {

/// Gives each its address. All hold zeros or their pattern, and none may be used before protect() allows it.
void place(std::vector<Buffer>& buffers, bool host_may_touch);

/// `access` is as for mprotect. A hollow input is never made writable.
void protect(const std::vector<Buffer>& buffers, int access);

}  // namespace lab
