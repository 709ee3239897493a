/// @file
/// The spatial transformer's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs grid_rungs(), sampler_rungs();

Rungs spatial_transformer_rungs() { return join({grid_rungs(), sampler_rungs()}); }

}  // namespace tierdnn::tier2
