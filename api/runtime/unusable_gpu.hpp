/// @file
/// A machine that has NVIDIA's driver, but no GPU module that works. The program has a CUDA runtime of its own, and may
/// still pass us pointers from it, which the CPU would crash on.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// For a handle without a GPU. Refuses a GPU's memory, and says why the handle has none.
/// For pinned memory it waits for the stream, whose copies may still be under way.
void require_host_memory(const Handle& handle, const char* name, const void* memory);

/// The same for all that a call touches.
void require_host_memory(const Handle& handle, const std::vector<Operand>& operands, Workspace workspace = {});

}  // namespace tierdnn
