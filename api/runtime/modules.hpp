/// @file
/// Finding and loading the builds of tiers 1 and 2.
#pragma once

#include "api/contract/module.hpp"
#include "api/include/tierdnn.h"

namespace tierdnn {

/// Loads the device's module from beside the library, where it then stays for good. Refuses if it cannot.
const Module& load_module(tierdnnDevice_t device);

/// The student edition leaves them out, since they would answer the labs.
inline bool has_kernels(const Module& module) { return !module.tier1.empty(); }

/// Tier 0, which is part of the library itself.
const Rungs& reference_rungs();

}  // namespace tierdnn
