/// @file
/// Reduction's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs general_reduction_rungs();

Rungs reduction_rungs() { return general_reduction_rungs(); }

}  // namespace tierdnn::tier2
