/// @file
/// The reshapes' ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs resize_rungs(), tiling_rungs();

Rungs reshape_rungs() { return join({resize_rungs(), tiling_rungs()}); }

}  // namespace tierdnn::tier2
