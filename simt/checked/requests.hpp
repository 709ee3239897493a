/// @file
/// What one warp's access costs the memory system.
#pragma once

#include "simt/checked/profile.hpp"

namespace simt::checked {

/// Each fills in the request's `transactions` and `ideal`.
void count_sectors(Request& request);
void count_passes(Request& request, bool is_load);

}  // namespace simt::checked
