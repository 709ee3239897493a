/// @file
/// One cuBLAS call on its way to the stream: its checks, the memory that it names, and views of that memory.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <type_traits>
#include <vector>

#include <cublas_v2.h>

#include "simt/cuda/runtime/library.hpp"

struct cublasContext {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
};

namespace simt::cublas {

/// Whether cublasCreate has made it, and nothing has destroyed it.
bool is_live(cublasHandle_t handle);

/// A vector is a matrix of one column.
template <class T>
struct View {
  T& operator()(std::int64_t row, std::int64_t column = 0) const { return data[row * row_step + column * column_step]; }
  View transposed() const { return {data, column_step, row_step}; }

  T* data;
  std::int64_t row_step, column_step;
};

/// alpha or beta. One in host memory is read at once, and one in device memory when the work runs.
template <class T>
struct Scalar {
  T operator*() const { return on_device ? *on_device : value; }

  const T* on_device;
  T value;
};

/// An output is not read if beta is 0, so it may start as anything.
template <class T>
void blend(T& output, double sum, T alpha, T beta) {
  output = static_cast<T>((alpha == 0 ? 0 : alpha * sum) + (beta == 0 ? 0 : 1.0 * beta * output));
}

class Call {
 public:
  Call(const char* name, cublasHandle_t handle);

  /// The first rule that is broken is printed, and fails the call.
  void require(bool holds, const char* subject, const char* rule, cublasStatus_t status = CUBLAS_STATUS_INVALID_VALUE);
  void require_sizes(std::initializer_list<int> sizes);
  void require_step(const char* name, int step) { require(step != 0, name, "must not be 0"); }
  void require_operation(cublasOperation_t operation);
  void require_triangle(cublasFillMode_t uplo);
  void require_side(cublasSideMode_t side);
  void require_diagonal(cublasDiagType_t diag);

  cublasStatus_t status() const { return status_; }
  bool has_failed() const { return status_ != CUBLAS_STATUS_SUCCESS; }
  /// Whether the stream is recording a graph.
  bool is_captured() const;
  const cublasContext& settings() const { return settings_; }

  /// A const T is read, and any other is written. With a negative step, the vector starts at its far end.
  template <class T>
  View<T> vector(const char* name, T* x, int n, int step) {
    const std::int64_t last = std::int64_t{std::max(n - 1, 0)} * std::abs(step);
    if (n > 0) uses(name, x, (last + 1) * sizeof(T), !std::is_const_v<T>);
    return {step < 0 ? x + last : x, step, 0};
  }

  /// `rows` and `columns` are those of op(A), which is what the view shows.
  template <class T>
  View<T> matrix(const char* name, T* A, int ld, int rows, int columns, cublasOperation_t op = CUBLAS_OP_N) {
    uses(name, A, span_of(name, ld, rows, columns, op) * sizeof(T), !std::is_const_v<T>);
    const View<T> stored{A, 1, ld};
    return op == CUBLAS_OP_N ? stored : stored.transposed();
  }

  template <class T>
  Scalar<T> scalar(const char* name, const T* address) {
    if (is_on_device(name, address, sizeof(T), false)) return {address, {}};
    return {nullptr, has_failed() ? T{} : *address};
  }

  /// Checks the leading dimension, and returns the elements from the first to the last.
  std::int64_t span_of(const char* name, int ld, int rows, int columns, cublasOperation_t op);
  void uses(const char* name, const void* data, std::size_t bytes, bool written);

  /// The work may run later, so it must own what it captures.
  cublasStatus_t run(std::function<void()> work);

  /// A result in host memory is there when the call returns.
  template <class T, class Compute>
  cublasStatus_t run_for(T* result, const Compute& compute) {
    const bool waits = !is_on_device("the result", result, sizeof(T), true);
    require(!waits || !is_captured(), "a result in host memory", "cannot be captured in a graph",
            CUBLAS_STATUS_EXECUTION_FAILED);
    run([=] { *result = static_cast<T>(compute()); });
    if (waits && !has_failed() && cudaStreamSynchronize(settings_.stream) != cudaSuccess)
      status_ = CUBLAS_STATUS_EXECUTION_FAILED;
    return status_;
  }

 private:
  /// For a scalar or a result, which must lie where the pointer mode says.
  bool is_on_device(const char* name, const void* address, std::size_t bytes, bool written);

  const char* name_;
  cublasContext settings_;
  cublasStatus_t status_ = CUBLAS_STATUS_SUCCESS;
  std::vector<cuda::Operand> operands_;
};

}  // namespace simt::cublas
