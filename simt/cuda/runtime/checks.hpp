/// @file
/// Where a checked program's runtime differs from an unchecked one's. It links either checked.cpp or unchecked.cpp.
#pragma once

#include <functional>

#include "simt/checked/checked.hpp"
#include "simt/emulator/launch.hpp"

namespace simt::cuda {

struct Task;

/// A line of the program, or null if it is unknown.
using Place = const checked::SourceLine*;

extern const bool is_checked;

/// The innermost call that is in the program's own files.
Place calling_place();

/// Throws emulator::Failure or checked::Fault. Only the checks can tell whether static shared memory passes the limit.
void run_kernel(const Task& task, const emulator::Configuration& configuration, emulator::BoundKernel kernel,
                std::size_t shared_limit);

/// For the runtime's own use of device memory, which a lab locks between launches.
void with_device_memory(const std::function<void()>& work);

/// From now on, the host's accesses to this memory are checked.
void watch_host_accesses(const void* memory, std::size_t bytes);

}  // namespace simt::cuda
