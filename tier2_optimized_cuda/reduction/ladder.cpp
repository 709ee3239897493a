/// @file
/// Reduction's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs general_reduction_rungs(), warp_shuffle_rungs(), shared_tree_rungs();

Rungs reduction_rungs() { return join({general_reduction_rungs(), warp_shuffle_rungs(), shared_tree_rungs()}); }

}  // namespace tierdnn::tier2
