#include "simt/cuda/libraries/cublas_call.hpp"

#include <cstdio>
#include <utility>

namespace simt::cublas {

Call::Call(const char* name, cublasHandle_t handle) : name_(name) {
  require(is_live(handle), "the handle", "must come from cublasCreate", CUBLAS_STATUS_NOT_INITIALIZED);
  if (!has_failed()) settings_ = *handle;
}

void Call::require(bool holds, const char* subject, const char* rule, cublasStatus_t status) {
  if (holds || has_failed()) return;
  status_ = status;
  std::fprintf(stderr, "%s returns %s: %s %s\n", name_, cublasGetStatusName(status), subject, rule);
}

void Call::require_sizes(std::initializer_list<int> sizes) {
  require(std::min(sizes) >= 0, "a size", "must not be negative");
}

void Call::require_operation(cublasOperation_t operation) {
  require(operation <= CUBLAS_OP_C, "an operation", "must be CUBLAS_OP_N, _T or _C");
}

void Call::require_triangle(cublasFillMode_t uplo) {
  require(uplo <= CUBLAS_FILL_MODE_UPPER, "uplo", "must be CUBLAS_FILL_MODE_LOWER or _UPPER");
}

void Call::require_side(cublasSideMode_t side) {
  require(side <= CUBLAS_SIDE_RIGHT, "the side", "must be CUBLAS_SIDE_LEFT or _RIGHT");
}

void Call::require_diagonal(cublasDiagType_t diag) {
  require(diag <= CUBLAS_DIAG_UNIT, "diag", "must be CUBLAS_DIAG_NON_UNIT or _UNIT");
}

std::int64_t Call::span_of(const char* name, int ld, int rows, int columns, cublasOperation_t op) {
  if (op != CUBLAS_OP_N) std::swap(rows, columns);
  require(ld >= std::max(rows, 1), name,
          "has a leading dimension below its number of rows as stored; cuBLAS's matrices are column-major");
  return rows > 0 && columns > 0 ? std::int64_t{ld} * (columns - 1) + rows : 0;
}

void Call::uses(const char* name, const void* data, std::size_t bytes, bool written) {
  if (bytes > 0) operands_.push_back({name, data, bytes, written});
}

bool Call::is_on_device(const char* name, const void* address, std::size_t bytes, bool written) {
  require(address != nullptr, name, "must not be null");
  if (settings_.pointer_mode == CUBLAS_POINTER_MODE_DEVICE) {
    uses(name, address, bytes, written);
    return true;
  }
  require(!cuda::is_device_memory(address), name, "is device memory, but the pointer mode is CUBLAS_POINTER_MODE_HOST");
  return false;
}

bool Call::is_captured() const {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(settings_.stream, &capture);
  return capture != cudaStreamCaptureStatusNone;
}

cublasStatus_t Call::run(std::function<void()> work) {
  if (!has_failed() && cuda::enqueue_library_call(name_, settings_.stream, operands_, std::move(work)) != cudaSuccess)
    status_ = CUBLAS_STATUS_EXECUTION_FAILED;
  return status_;
}

}  // namespace simt::cublas
