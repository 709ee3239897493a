/// @file
/// Convolution's ladder, fastest rung first.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs im2col_gemm_rungs(), implicit_gemm_rungs();

Rungs convolution_rungs() { return join({im2col_gemm_rungs(), implicit_gemm_rungs()}); }

}  // namespace tierdnn::tier2
