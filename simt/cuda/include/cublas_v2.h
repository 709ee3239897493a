/// @file
/// The common calls of cuBLAS. Matrices are column-major, and an index that a call returns counts from 1.
#pragma once

#include <cuComplex.h>
#include <cuda_runtime_api.h>
#include <library_types.h>

#ifdef __cplusplus
#include <cuda_bf16.h>
#include <cuda_fp16.h>

extern "C" {
#endif

// CUDA's samples test for this name.
#define CUBLAS_API_H_

#define CUBLAS_VER_MAJOR 12
#define CUBLAS_VER_MINOR 0
#define CUBLAS_VER_PATCH 0
#define CUBLAS_VERSION 120000

typedef struct cublasContext* cublasHandle_t;
typedef cudaDataType cublasDataType_t;

typedef enum {
  CUBLAS_STATUS_SUCCESS = 0,
  CUBLAS_STATUS_NOT_INITIALIZED = 1,
  CUBLAS_STATUS_ALLOC_FAILED = 3,
  CUBLAS_STATUS_INVALID_VALUE = 7,
  CUBLAS_STATUS_ARCH_MISMATCH = 8,
  CUBLAS_STATUS_MAPPING_ERROR = 11,
  CUBLAS_STATUS_EXECUTION_FAILED = 13,
  CUBLAS_STATUS_INTERNAL_ERROR = 14,
  CUBLAS_STATUS_NOT_SUPPORTED = 15,
  CUBLAS_STATUS_LICENSE_ERROR = 16
} cublasStatus_t;

typedef enum { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C, CUBLAS_OP_HERMITAN = 2, CUBLAS_OP_CONJG } cublasOperation_t;
typedef enum { CUBLAS_FILL_MODE_LOWER, CUBLAS_FILL_MODE_UPPER, CUBLAS_FILL_MODE_FULL } cublasFillMode_t;
typedef enum { CUBLAS_DIAG_NON_UNIT, CUBLAS_DIAG_UNIT } cublasDiagType_t;
typedef enum { CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT } cublasSideMode_t;
typedef enum { CUBLAS_POINTER_MODE_HOST, CUBLAS_POINTER_MODE_DEVICE } cublasPointerMode_t;

typedef enum {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_TENSOR_OP_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_TF32_TENSOR_OP_MATH,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION = 16
} cublasMath_t;

typedef enum {
  CUBLAS_COMPUTE_16F = 64,
  CUBLAS_COMPUTE_16F_PEDANTIC = 65,
  CUBLAS_COMPUTE_32F = 68,
  CUBLAS_COMPUTE_32F_PEDANTIC = 69,
  CUBLAS_COMPUTE_64F = 70,
  CUBLAS_COMPUTE_64F_PEDANTIC = 71,
  CUBLAS_COMPUTE_32I = 72,
  CUBLAS_COMPUTE_32I_PEDANTIC = 73,
  CUBLAS_COMPUTE_32F_FAST_16F = 74,
  CUBLAS_COMPUTE_32F_FAST_16BF = 75,
  CUBLAS_COMPUTE_32F_FAST_TF32 = 77
} cublasComputeType_t;

/// They all compute the same, as they do on an A100.
typedef enum {
  CUBLAS_GEMM_DEFAULT = -1,
  CUBLAS_GEMM_DFALT = -1,
  CUBLAS_GEMM_ALGO0 = 0,
  CUBLAS_GEMM_ALGO23 = 23,
  CUBLAS_GEMM_DEFAULT_TENSOR_OP = 99,
  CUBLAS_GEMM_DFALT_TENSOR_OP = 99,
  CUBLAS_GEMM_ALGO0_TENSOR_OP = 100,
  CUBLAS_GEMM_ALGO15_TENSOR_OP = 115
} cublasGemmAlgo_t;

// The handle.

cublasStatus_t cublasCreate(cublasHandle_t* handle);
cublasStatus_t cublasDestroy(cublasHandle_t handle);
cublasStatus_t cublasGetVersion(cublasHandle_t handle, int* version);
cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream);
cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* stream);
cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode);
cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode);
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode);
cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode);
cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t bytes);
const char* cublasGetStatusName(cublasStatus_t status);
const char* cublasGetStatusString(cublasStatus_t status);

// Copies. Set goes to the device, and Get comes from it.

cublasStatus_t cublasSetVector(int n, int element_bytes, const void* x, int incx, void* y, int incy);
cublasStatus_t cublasGetVector(int n, int element_bytes, const void* x, int incx, void* y, int incy);
cublasStatus_t cublasSetMatrix(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb);
cublasStatus_t cublasGetMatrix(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb);
cublasStatus_t cublasSetVectorAsync(int n, int element_bytes, const void* x, int incx, void* y, int incy,
                                    cudaStream_t stream);
cublasStatus_t cublasGetVectorAsync(int n, int element_bytes, const void* x, int incx, void* y, int incy,
                                    cudaStream_t stream);
cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb,
                                    cudaStream_t stream);
cublasStatus_t cublasGetMatrixAsync(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb,
                                    cudaStream_t stream);

// A call's name has a letter for its type: S for float, D for double, H for half, and C and Z for the complex ones.

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define SIMT_CUBLAS_REAL_CALLS(X, x_, T)                                                                               \
  cublasStatus_t cublasI##x_##amax(cublasHandle_t, int n, const T* x, int incx, int* result);                          \
  cublasStatus_t cublasI##x_##amin(cublasHandle_t, int n, const T* x, int incx, int* result);                          \
  cublasStatus_t cublas##X##asum(cublasHandle_t, int n, const T* x, int incx, T* result);                              \
  cublasStatus_t cublas##X##nrm2(cublasHandle_t, int n, const T* x, int incx, T* result);                              \
  cublasStatus_t cublas##X##dot(cublasHandle_t, int n, const T* x, int incx, const T* y, int incy, T* result);         \
  cublasStatus_t cublas##X##axpy(cublasHandle_t, int n, const T* alpha, const T* x, int incx, T* y, int incy);         \
  cublasStatus_t cublas##X##scal(cublasHandle_t, int n, const T* alpha, T* x, int incx);                               \
  cublasStatus_t cublas##X##copy(cublasHandle_t, int n, const T* x, int incx, T* y, int incy);                         \
  cublasStatus_t cublas##X##swap(cublasHandle_t, int n, T* x, int incx, T* y, int incy);                               \
  cublasStatus_t cublas##X##rot(cublasHandle_t, int n, T* x, int incx, T* y, int incy, const T* c, const T* s);        \
  cublasStatus_t cublas##X##gemv(cublasHandle_t, cublasOperation_t trans, int m, int n, const T* alpha, const T* A,    \
                                 int lda, const T* x, int incx, const T* beta, T* y, int incy);                        \
  cublasStatus_t cublas##X##symv(cublasHandle_t, cublasFillMode_t uplo, int n, const T* alpha, const T* A, int lda,    \
                                 const T* x, int incx, const T* beta, T* y, int incy);                                 \
  cublasStatus_t cublas##X##ger(cublasHandle_t, int m, int n, const T* alpha, const T* x, int incx, const T* y,        \
                                int incy, T* A, int lda);                                                              \
  cublasStatus_t cublas##X##trsv(cublasHandle_t, cublasFillMode_t uplo, cublasOperation_t trans,                       \
                                 cublasDiagType_t diag, int n, const T* A, int lda, T* x, int incx);                   \
  cublasStatus_t cublas##X##symm(cublasHandle_t, cublasSideMode_t side, cublasFillMode_t uplo, int m, int n,           \
                                 const T* alpha, const T* A, int lda, const T* B, int ldb, const T* beta, T* C,        \
                                 int ldc);                                                                             \
  cublasStatus_t cublas##X##syrk(cublasHandle_t, cublasFillMode_t uplo, cublasOperation_t trans, int n, int k,         \
                                 const T* alpha, const T* A, int lda, const T* beta, T* C, int ldc);                   \
  cublasStatus_t cublas##X##trsm(cublasHandle_t, cublasSideMode_t side, cublasFillMode_t uplo,                         \
                                 cublasOperation_t trans, cublasDiagType_t diag, int m, int n, const T* alpha,         \
                                 const T* A, int lda, T* B, int ldb);                                                  \
  cublasStatus_t cublas##X##geam(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m, int n,     \
                                 const T* alpha, const T* A, int lda, const T* beta, const T* B, int ldb, T* C,        \
                                 int ldc);                                                                             \
  cublasStatus_t cublas##X##dgmm(cublasHandle_t, cublasSideMode_t side, int m, int n, const T* A, int lda, const T* x, \
                                 int incx, T* C, int ldc);

#define SIMT_CUBLAS_GEMMS(X, T)                                                                                        \
  cublasStatus_t cublas##X##gemm(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m, int n,     \
                                 int k, const T* alpha, const T* A, int lda, const T* B, int ldb, const T* beta, T* C, \
                                 int ldc);                                                                             \
  cublasStatus_t cublas##X##gemmBatched(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m,     \
                                        int n, int k, const T* alpha, const T* const A[], int lda, const T* const B[], \
                                        int ldb, const T* beta, T* const C[], int ldc, int count);                     \
  cublasStatus_t cublas##X##gemmStridedBatched(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb,     \
                                               int m, int n, int k, const T* alpha, const T* A, int lda,               \
                                               long long strideA, const T* B, int ldb, long long strideB,              \
                                               const T* beta, T* C, int ldc, long long strideC, int count);
// NOLINTEND(bugprone-macro-parentheses)

SIMT_CUBLAS_REAL_CALLS(S, s, float)
SIMT_CUBLAS_REAL_CALLS(D, d, double)
SIMT_CUBLAS_GEMMS(S, float)
SIMT_CUBLAS_GEMMS(D, double)
SIMT_CUBLAS_GEMMS(C, cuComplex)
SIMT_CUBLAS_GEMMS(Z, cuDoubleComplex)
#ifdef __cplusplus
SIMT_CUBLAS_GEMMS(H, __half)
#endif

// Products whose types are given at run time.

cublasStatus_t cublasSgemmEx(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k,
                             const float* alpha, const void* A, cudaDataType Atype, int lda, const void* B,
                             cudaDataType Btype, int ldb, const float* beta, void* C, cudaDataType Ctype, int ldc);

#define SIMT_CUBLAS_TYPED_GEMMS(Compute)                                                                               \
  cublasStatus_t cublasGemmEx(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m, int n, int k, \
                              const void* alpha, const void* A, cudaDataType Atype, int lda, const void* B,            \
                              cudaDataType Btype, int ldb, const void* beta, void* C, cudaDataType Ctype, int ldc,     \
                              Compute compute, cublasGemmAlgo_t algo);                                                 \
  cublasStatus_t cublasGemmBatchedEx(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m, int n, \
                                     int k, const void* alpha, const void* const A[], cudaDataType Atype, int lda,     \
                                     const void* const B[], cudaDataType Btype, int ldb, const void* beta,             \
                                     void* const C[], cudaDataType Ctype, int ldc, int count, Compute compute,         \
                                     cublasGemmAlgo_t algo);                                                           \
  cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t, cublasOperation_t transa, cublasOperation_t transb, int m, \
                                            int n, int k, const void* alpha, const void* A, cudaDataType Atype,        \
                                            int lda, long long strideA, const void* B, cudaDataType Btype, int ldb,    \
                                            long long strideB, const void* beta, void* C, cudaDataType Ctype, int ldc, \
                                            long long strideC, int count, Compute compute, cublasGemmAlgo_t algo);

SIMT_CUBLAS_TYPED_GEMMS(cublasComputeType_t)

#ifdef __cplusplus
}

// Before cuBLAS 11 a data type named the arithmetic, and C++ programs may still say it so.
SIMT_CUBLAS_TYPED_GEMMS(cudaDataType)
#endif

#undef SIMT_CUBLAS_REAL_CALLS
#undef SIMT_CUBLAS_GEMMS
#undef SIMT_CUBLAS_TYPED_GEMMS
