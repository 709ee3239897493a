/// @file
/// Matmul's ladder, from the top down. From `split_k` down, the rungs are kernels of gemm/, given plain matrices.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

namespace matmul {
Rungs cublas_rungs(), tma_fma_rungs(), few_rows_rungs(), ping_pong_rungs(), multicast_rungs(), tma_store_rungs(),
    split_k_rungs(), sm90_rungs(), cp_async_rungs(), any_strides_rungs(), column_sums_rungs();
}  // namespace matmul

Rungs matmul_rungs() {
  using namespace matmul;
  return join({cublas_rungs(), tma_fma_rungs(), few_rows_rungs(), ping_pong_rungs(), multicast_rungs(),
               tma_store_rungs(), split_k_rungs(), sm90_rungs(), cp_async_rungs(), any_strides_rungs(),
               column_sums_rungs()});
}

}  // namespace tierdnn::tier2
