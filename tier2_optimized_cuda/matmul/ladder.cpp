/// @file
/// Matmul's ladder, from the top down. Every rung but cuBLAS is a kernel of gemm/, given plain matrices.
#include "api/contract/rung.hpp"

namespace tierdnn::tier2 {

Rungs matmul_cublas_rungs(), matmul_split_k_rungs(), matmul_sm90_rungs(), matmul_cp_async_rungs(),
    matmul_any_strides_rungs();

Rungs matmul_rungs() {
  return join({matmul_cublas_rungs(), matmul_split_k_rungs(), matmul_sm90_rungs(), matmul_cp_async_rungs(),
               matmul_any_strides_rungs()});
}

}  // namespace tierdnn::tier2
