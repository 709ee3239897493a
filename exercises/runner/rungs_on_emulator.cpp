/// @file
/// Joins a lab's rungs on the emulator, where the library's tensors are ordinary host memory.
#include "simt/cuda/runtime/lending.hpp"

namespace {

[[gnu::constructor]] void lend_the_tensors() { simt::cuda::lend_all_memory(); }

}  // namespace
