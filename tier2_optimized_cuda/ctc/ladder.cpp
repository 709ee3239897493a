/// @file
/// The CTC loss's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs ctc_rungs() { return {}; }

}  // namespace tierdnn::tier2
