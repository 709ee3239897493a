/// @file
/// The recurrent networks' ladder. The rungs' costs decide among them.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs rnn_one_block_rungs(), rnn_cluster_rungs(), persistent_rungs(), wgmma_steps_rungs(), fused_gates_rungs(),
    input_gemm_rungs();

Rungs recurrent_rungs() {
  return join({rnn_one_block_rungs(), rnn_cluster_rungs(), persistent_rungs(), wgmma_steps_rungs(), fused_gates_rungs(),
               input_gemm_rungs()});
}

}  // namespace tierdnn::tier2
