/// @file
/// Tier 2: a ladder for each primitive. Whatever no rung here accepts falls to tier 1.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs recurrent_rungs();
Rungs convolution_rungs();
Rungs memory_bound_rungs();

Rungs rungs() { return join({convolution_rungs(), memory_bound_rungs(), recurrent_rungs()}); }

}  // namespace tierdnn::tier2
