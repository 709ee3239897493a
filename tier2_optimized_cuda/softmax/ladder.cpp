/// @file
/// Softmax's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs general_softmax_rungs();

Rungs softmax_rungs() { return general_softmax_rungs(); }

}  // namespace tierdnn::tier2
