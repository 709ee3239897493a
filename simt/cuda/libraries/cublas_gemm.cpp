/// @file
/// The forms of gemm, each as a Product.
#include "simt/cuda/libraries/cublas_product.hpp"

namespace {

cublasComputeType_t arithmetic_of(cublasComputeType_t compute) { return compute; }

cublasComputeType_t arithmetic_of(cudaDataType type) {
  if (type == CUDA_R_16F) return CUBLAS_COMPUTE_16F;
  if (type == CUDA_R_32I) return CUBLAS_COMPUTE_32I;
  if (type == CUDA_R_32F || type == CUDA_C_32F) return CUBLAS_COMPUTE_32F;
  return type == CUDA_R_64F || type == CUDA_C_64F ? CUBLAS_COMPUTE_64F : cublasComputeType_t{};
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T and Compute are types.
#define DEFINE_GEMMS(X, T, type)                                                                                       \
  cublasStatus_t cublas##X##gemm(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb, int m, int n,   \
                                 int k, const T* alpha, const T* A, int lda, const T* B, int ldb, const T* beta, T* C, \
                                 int ldc) {                                                                            \
    return simt::cublas::gemm(                                                                                         \
        {__func__, h},                                                                                                 \
        {m, n, k, alpha, beta, {A, type, lda, transa}, {B, type, ldb, transb}, {C, type, ldc}, arithmetic_of(type)});  \
  }                                                                                                                    \
  cublasStatus_t cublas##X##gemmBatched(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb, int m,   \
                                        int n, int k, const T* alpha, const T* const A[], int lda, const T* const B[], \
                                        int ldb, const T* beta, T* const C[], int ldc, int count) {                    \
    return simt::cublas::gemm({__func__, h}, {m,                                                                       \
                                              n,                                                                       \
                                              k,                                                                       \
                                              alpha,                                                                   \
                                              beta,                                                                    \
                                              {A, type, lda, transa, std::nullopt},                                    \
                                              {B, type, ldb, transb, std::nullopt},                                    \
                                              {C, type, ldc, CUBLAS_OP_N, std::nullopt},                               \
                                              arithmetic_of(type),                                                     \
                                              count});                                                                 \
  }                                                                                                                    \
  cublasStatus_t cublas##X##gemmStridedBatched(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb,   \
                                               int m, int n, int k, const T* alpha, const T* A, int lda,               \
                                               long long strideA, const T* B, int ldb, long long strideB,              \
                                               const T* beta, T* C, int ldc, long long strideC, int count) {           \
    return simt::cublas::gemm({__func__, h}, {m,                                                                       \
                                              n,                                                                       \
                                              k,                                                                       \
                                              alpha,                                                                   \
                                              beta,                                                                    \
                                              {A, type, lda, transa, strideA},                                         \
                                              {B, type, ldb, transb, strideB},                                         \
                                              {C, type, ldc, CUBLAS_OP_N, strideC},                                    \
                                              arithmetic_of(type),                                                     \
                                              count});                                                                 \
  }

#define DEFINE_TYPED_GEMMS(Compute)                                                                                    \
  cublasStatus_t cublasGemmEx(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb, int m, int n,      \
                              int k, const void* alpha, const void* A, cudaDataType Atype, int lda, const void* B,     \
                              cudaDataType Btype, int ldb, const void* beta, void* C, cudaDataType Ctype, int ldc,     \
                              Compute compute, cublasGemmAlgo_t) {                                                     \
    return simt::cublas::gemm({__func__, h}, {m,                                                                       \
                                              n,                                                                       \
                                              k,                                                                       \
                                              alpha,                                                                   \
                                              beta,                                                                    \
                                              {A, Atype, lda, transa},                                                 \
                                              {B, Btype, ldb, transb},                                                 \
                                              {C, Ctype, ldc},                                                         \
                                              arithmetic_of(compute)});                                                \
  }                                                                                                                    \
  cublasStatus_t cublasGemmBatchedEx(                                                                                  \
      cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k, const void* alpha,    \
      const void* const A[], cudaDataType Atype, int lda, const void* const B[], cudaDataType Btype, int ldb,          \
      const void* beta, void* const C[], cudaDataType Ctype, int ldc, int count, Compute compute, cublasGemmAlgo_t) {  \
    return simt::cublas::gemm({__func__, h}, {m,                                                                       \
                                              n,                                                                       \
                                              k,                                                                       \
                                              alpha,                                                                   \
                                              beta,                                                                    \
                                              {A, Atype, lda, transa, std::nullopt},                                   \
                                              {B, Btype, ldb, transb, std::nullopt},                                   \
                                              {C, Ctype, ldc, CUBLAS_OP_N, std::nullopt},                              \
                                              arithmetic_of(compute),                                                  \
                                              count});                                                                 \
  }                                                                                                                    \
  cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb,      \
                                            int m, int n, int k, const void* alpha, const void* A, cudaDataType Atype, \
                                            int lda, long long strideA, const void* B, cudaDataType Btype, int ldb,    \
                                            long long strideB, const void* beta, void* C, cudaDataType Ctype, int ldc, \
                                            long long strideC, int count, Compute compute, cublasGemmAlgo_t) {         \
    return simt::cublas::gemm({__func__, h}, {m,                                                                       \
                                              n,                                                                       \
                                              k,                                                                       \
                                              alpha,                                                                   \
                                              beta,                                                                    \
                                              {A, Atype, lda, transa, strideA},                                        \
                                              {B, Btype, ldb, transb, strideB},                                        \
                                              {C, Ctype, ldc, CUBLAS_OP_N, strideC},                                   \
                                              arithmetic_of(compute),                                                  \
                                              count});                                                                 \
  }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GEMMS(H, __half, CUDA_R_16F)
DEFINE_GEMMS(S, float, CUDA_R_32F)
DEFINE_GEMMS(D, double, CUDA_R_64F)
DEFINE_GEMMS(C, cuComplex, CUDA_C_32F)
DEFINE_GEMMS(Z, cuDoubleComplex, CUDA_C_64F)
DEFINE_TYPED_GEMMS(cublasComputeType_t)
DEFINE_TYPED_GEMMS(cudaDataType)

cublasStatus_t cublasSgemmEx(cublasHandle_t h, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
                             const float* alpha, const void* A, cudaDataType Atype, int lda, const void* B,
                             cudaDataType Btype, int ldb, const float* beta, void* C, cudaDataType Ctype, int ldc) {
  return simt::cublas::gemm(
      {__func__, h},
      {m, n, k, alpha, beta, {A, Atype, lda, transa}, {B, Btype, ldb, transb}, {C, Ctype, ldc}, CUBLAS_COMPUTE_32F});
}
