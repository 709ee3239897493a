/// @file
/// Matmul's ladder, from the top down. Every rung but cuBLAS is a kernel of gemm/, given plain matrices.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

namespace matmul {
Rungs cublas_rungs(), split_k_rungs(), sm90_rungs(), cp_async_rungs(), any_strides_rungs();
}  // namespace matmul

Rungs matmul_rungs() {
  using namespace matmul;
  return join({cublas_rungs(), split_k_rungs(), sm90_rungs(), cp_async_rungs(), any_strides_rungs()});
}

}  // namespace tierdnn::tier2
