/// @file
/// For a program that gives kernels memory of its own, as the labs' checker does. From the first of these calls on,
/// each mistake is thrown as a checked::Fault.
#pragma once

#include <string>
#include <vector>

#include "simt/checked/checked.hpp"

namespace simt::cuda {

/// These count as device memory, in place of any that were lent before. `host_may_touch` makes them managed memory.
void lend(const std::vector<checked::Buffer>& buffers, bool host_may_touch);

/// Any address may be either side's.
void lend_all_memory();

}  // namespace simt::cuda
