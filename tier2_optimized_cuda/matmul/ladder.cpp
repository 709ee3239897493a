/// @file
/// Matmul's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs matmul_rungs() { return {}; }

}  // namespace tierdnn::tier2
