/// @file
/// cuBLAS's copies. Each is a 2-D copy of the runtime's, in which a vector is a matrix of one row.
#include <optional>

#include <cublas_v2.h>

namespace {

cublasStatus_t copy_columns(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb,
                            cudaMemcpyKind kind, std::optional<cudaStream_t> stream = std::nullopt) {
  if (rows < 0 || columns < 0 || element_bytes <= 0 || lda <= 0 || ldb <= 0) return CUBLAS_STATUS_INVALID_VALUE;
  if (rows == 0 || columns == 0) return CUBLAS_STATUS_SUCCESS;
  const size_t size = element_bytes;
  const cudaError_t error = stream
                                ? cudaMemcpy2DAsync(B, ldb * size, A, lda * size, rows * size, columns, kind, *stream)
                                : cudaMemcpy2D(B, ldb * size, A, lda * size, rows * size, columns, kind);
  return error == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_MAPPING_ERROR;
}

}  // namespace

cublasStatus_t cublasSetVector(int n, int element_bytes, const void* x, int incx, void* y, int incy) {
  return copy_columns(1, n, element_bytes, x, incx, y, incy, cudaMemcpyHostToDevice);
}

cublasStatus_t cublasSetVectorAsync(int n, int element_bytes, const void* x, int incx, void* y, int incy,
                                    cudaStream_t stream) {
  return copy_columns(1, n, element_bytes, x, incx, y, incy, cudaMemcpyHostToDevice, stream);
}

cublasStatus_t cublasSetMatrix(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb) {
  return copy_columns(rows, columns, element_bytes, A, lda, B, ldb, cudaMemcpyHostToDevice);
}

cublasStatus_t cublasSetMatrixAsync(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb,
                                    cudaStream_t stream) {
  return copy_columns(rows, columns, element_bytes, A, lda, B, ldb, cudaMemcpyHostToDevice, stream);
}

cublasStatus_t cublasGetVector(int n, int element_bytes, const void* x, int incx, void* y, int incy) {
  return copy_columns(1, n, element_bytes, x, incx, y, incy, cudaMemcpyDeviceToHost);
}

cublasStatus_t cublasGetVectorAsync(int n, int element_bytes, const void* x, int incx, void* y, int incy,
                                    cudaStream_t stream) {
  return copy_columns(1, n, element_bytes, x, incx, y, incy, cudaMemcpyDeviceToHost, stream);
}

cublasStatus_t cublasGetMatrix(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb) {
  return copy_columns(rows, columns, element_bytes, A, lda, B, ldb, cudaMemcpyDeviceToHost);
}

cublasStatus_t cublasGetMatrixAsync(int rows, int columns, int element_bytes, const void* A, int lda, void* B, int ldb,
                                    cudaStream_t stream) {
  return copy_columns(rows, columns, element_bytes, A, lda, B, ldb, cudaMemcpyDeviceToHost, stream);
}
