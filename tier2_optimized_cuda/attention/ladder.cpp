/// @file
/// Attention's ladder, from the top down. Costs decide among the rungs that have one.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

namespace attention {
Rungs flash_decoding_rungs(), flash_mma_rungs(), online_softmax_rungs(), unfused_rungs();
Rungs one_pass_rungs(), recompute_rungs();
}  // namespace attention

Rungs attention_rungs() {
  using namespace attention;
  return join({flash_decoding_rungs(), flash_mma_rungs(), online_softmax_rungs(), unfused_rungs(), one_pass_rungs(),
               recompute_rungs()});
}

}  // namespace tierdnn::tier2
