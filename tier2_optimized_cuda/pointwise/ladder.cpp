/// @file
/// The ladder of pointwise chains.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs interpreter_rungs();

Rungs pointwise_rungs() { return interpreter_rungs(); }

}  // namespace tierdnn::tier2
