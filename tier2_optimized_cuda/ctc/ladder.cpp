/// @file
/// The CTC loss's ladder, from the top down.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs ctc_on_chip_rungs(), ctc_thread_per_state_rungs();

Rungs ctc_rungs() { return join({ctc_on_chip_rungs(), ctc_thread_per_state_rungs()}); }

}  // namespace tierdnn::tier2
