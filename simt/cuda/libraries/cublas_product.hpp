/// @file
/// The one product behind all of cuBLAS's forms of gemm.
#pragma once

#include <optional>

#include "simt/cuda/libraries/cublas_call.hpp"

namespace simt::cublas {

/// A batch of matrices, which lie `stride` elements apart, or else wherever an array of pointers at `data` says.
struct Matrices {
  const void* data;
  cudaDataType type;
  int ld;
  cublasOperation_t op = CUBLAS_OP_N;
  std::optional<std::int64_t> stride = 0;
};

/// C = alpha op(A) op(B) + beta C, `count` times. op(A) is m x k.
struct Product {
  int m, n, k;
  const void *alpha, *beta;
  Matrices A, B, C;
  cublasComputeType_t compute;
  int count = 1;
};

cublasStatus_t gemm(Call call, const Product& product);

}  // namespace simt::cublas
