/// @file
/// Tier 2: a ladder for each primitive. Whatever no rung here accepts falls to tier 1.
#include "api/contract/primitives.hpp"
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

TIERDNN_FOR_EACH_PRIMITIVE(TIERDNN_DECLARE_RUNGS)

Rungs rungs() { return join({TIERDNN_FOR_EACH_PRIMITIVE(TIERDNN_CALL_RUNGS)}); }

}  // namespace tierdnn::tier2
