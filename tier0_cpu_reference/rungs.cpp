/// @file
/// Tier 0: one definition for each operation.
#include "api/contract/primitives.hpp"
#include "api/contract/rung.hpp"

namespace tierdnn::tier0 {

TIERDNN_FOR_EACH_PRIMITIVE(TIERDNN_DECLARE_RUNGS)

Rungs rungs() { return join({TIERDNN_FOR_EACH_PRIMITIVE(TIERDNN_CALL_RUNGS)}); }

}  // namespace tierdnn::tier0
