/// @file
/// Tier 2: the ladders, fastest rung first. Whatever no rung here accepts falls to tier 1.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs im2col_gemm_rungs(), implicit_gemm_rungs();

Rungs rungs() { return join({im2col_gemm_rungs(), implicit_gemm_rungs()}); }

}  // namespace tierdnn::tier2
