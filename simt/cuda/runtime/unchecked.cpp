/// @file
/// An unchecked program gets CUDA's error codes, as on a GPU, and nothing more.
#include "simt/cuda/runtime/checks.hpp"

namespace simt::cuda {

const bool is_checked = false;

Place calling_place() { return nullptr; }

void run_kernel(const Task&, const emulator::Configuration& configuration, emulator::BoundKernel kernel, std::size_t) {
  emulator::run_grid(configuration.grid, configuration.block, configuration.shared_bytes, kernel);
}

void with_device_memory(const std::function<void()>& work) { work(); }
void watch_host_accesses(const void*, std::size_t) {}

}  // namespace simt::cuda
