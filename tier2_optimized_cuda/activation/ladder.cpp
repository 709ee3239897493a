/// @file
/// Activation's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs activation_vectors_rungs(), float4_rungs();

Rungs activation_rungs() { return join({activation_vectors_rungs(), float4_rungs()}); }

}  // namespace tierdnn::tier2
