/// @file
/// Calls a lab's function on the emulator at full speed, for cases that would take minutes under the checks.
#include <cstring>

#include <cuda_runtime_api.h>
#include <sys/mman.h>

#include "exercises/runner/arena.hpp"
#include "exercises/runner/runner.hpp"
#include "simt/cuda/runtime/lending.hpp"

namespace lab {

std::string_view unset_reads() { return ""; }

Measurements run(const Settings& /*settings*/, std::vector<Buffer>& buffers, const std::function<void()>& work) {
  simt::cuda::lend_all_memory();
  place(buffers, true);
  protect(buffers, PROT_READ | PROT_WRITE);
  for (const Buffer& buffer : buffers) std::memcpy(buffer.on_device, buffer.contents.data(), buffer.contents.size());
  work();  // Whatever it throws ends the program, while the stack can still tell the line.
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
    throw Fault{"exception", std::string("CUDA reports: ") + cudaGetErrorString(error)};
  for (Buffer& buffer : buffers) {
    if (buffer.written) std::memcpy(buffer.contents.data(), buffer.on_device, buffer.contents.size());
  }
  return {};
}

}  // namespace lab
