/// @file
/// Without CUDA's runtime a launch runs at once, and throws if it fails. A program that links simt/cuda gets that
/// folder's definitions of these three instead, so this file must hold nothing else.
#include "simt/emulator/rewritten.hpp"

namespace simt::emulator {

void submit(const Configuration& configuration, BoundKernel kernel) {
  run_grid(configuration.grid, configuration.block, configuration.shared_bytes, kernel);
}

bool announce_variable(const char*, const volatile void*, std::size_t, VariableKind) noexcept { return false; }
void announce_launcher(const void*, UntypedLauncher) {}

}  // namespace simt::emulator
