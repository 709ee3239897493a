/// @file
/// The settings that a checked program takes from its environment, and the profile that it leaves for `tierdnn run`.
#pragma once

#include "simt/checked/checked.hpp"

namespace simt::cuda {

/// Reads TIERDNN_STEP_LIMIT. If TIERDNN_PROFILE names a file, the counts are added to it when the program ends.
void follow_environment(checked::Watch& watch);

}  // namespace simt::cuda
