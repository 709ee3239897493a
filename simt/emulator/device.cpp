/// @file
/// Emulated kernels work on host memory.
#include "simt/host_device.hpp"

namespace simt {

std::unique_ptr<Device> open_device() { return std::make_unique<HostDevice>("CPU emulator"); }

}  // namespace simt
