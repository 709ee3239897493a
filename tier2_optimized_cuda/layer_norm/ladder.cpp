/// @file
/// Layer normalisation's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs layer_norm_rungs() { return {}; }

}  // namespace tierdnn::tier2
