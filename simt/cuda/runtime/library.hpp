/// @file
/// How the stand-ins for CUDA's libraries reach streams, graphs, the checks on memory, and errors.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "simt/cuda/include/cuda_runtime_api.h"

namespace simt::cuda {

/// Device memory that a call uses. One of no bytes is ignored.
struct Operand {
  const char* name;
  const void* data;
  std::size_t bytes;
  bool written = false;
};

/// Does `work` in the stream's order, which for a graph is later, so it must capture by value. An operand that is host
/// memory, freed or too short is reported at the program's line, and fails the call.
cudaError_t enqueue_library_call(const char* name, cudaStream_t stream, const std::vector<Operand>& operands,
                                 std::function<void()> work);

/// Whether the host cannot read it.
bool is_device_memory(const void* address);

}  // namespace simt::cuda
