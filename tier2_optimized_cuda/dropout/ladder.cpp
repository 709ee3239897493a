/// @file
/// Dropout's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs fused_mask_rungs();

Rungs dropout_rungs() { return fused_mask_rungs(); }

}  // namespace tierdnn::tier2
