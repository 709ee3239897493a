/// @file
/// The rungs that a handle can choose from.
#pragma once

#include "api/runtime/handle.hpp"

namespace tierdnn {

/// The current tier's rungs for one operation, in order of preference. Tier 2's ends with tier 1's rung.
std::vector<const Rung*> ladder_of(const Handle& handle, std::string_view operation);

/// The library's own part of that. Tier 0 needs no module.
std::vector<const Rung*> ladder_of(int tier, const Module* module, std::string_view operation);

/// Every rung of every tier.
std::vector<tierdnnRung_t> all_rungs(const Handle& handle);

/// Returns the rung's tier. Refuses an unknown name, which came from `source`.
int force_rung(Handle& handle, const std::string& name, const char* source);

}  // namespace tierdnn
