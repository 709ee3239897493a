/// @file
/// The local normalisations' ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs lrn_rungs(), divisive_norm_rungs();

Rungs local_norm_rungs() { return join({lrn_rungs(), divisive_norm_rungs()}); }

}  // namespace tierdnn::tier2
