/// @file
/// Attention's ladder, from the top down. Costs decide among the rungs that have one.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

namespace attention {
Rungs flash_decoding_rungs(), flash_mma_rungs(), online_softmax_rungs(), unfused_rungs();
Rungs one_pass_rungs(), recompute_rungs();
namespace sm90 {
Rungs persistent_rungs(), stale_max_rungs(), pipelined_rungs(), ping_pong_rungs(), warp_specialized_rungs();
Rungs in_turn_rungs();
}  // namespace sm90
}  // namespace attention

Rungs attention_rungs() {
  using namespace attention;
  return join({sm90::persistent_rungs(), sm90::stale_max_rungs(), sm90::pipelined_rungs(), sm90::ping_pong_rungs(),
               sm90::warp_specialized_rungs(), sm90::in_turn_rungs(), flash_decoding_rungs(), flash_mma_rungs(),
               online_softmax_rungs(), unfused_rungs(), one_pass_rungs(), recompute_rungs()});
}

}  // namespace tierdnn::tier2
