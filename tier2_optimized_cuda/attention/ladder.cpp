/// @file
/// Attention's ladder, from the top down. Costs decide among the rungs that have one.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs attention_rungs() { return join({}); }

}  // namespace tierdnn::tier2
