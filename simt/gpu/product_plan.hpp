/// @file
/// cuBLAS's choice of a kernel for one shape of product, made once.
#pragma once

#include <compare>
#include <memory>
#include <optional>

#include <cublasLt.h>
#include <cublas_v2.h>

#include "simt/blas.hpp"

namespace simt::gpu {

void check(cublasStatus_t status);

inline int element_bytes(const Matrix& matrix) {
  return matrix.element == Element::float64 ? 8 : matrix.element == Element::float32 ? 4 : 2;
}

/// All that the choice depends on.
struct ProductShape {
  struct Operand {
    Operand(const Matrix& matrix, int batch);
    auto operator<=>(const Operand&) const = default;

    cudaDataType type;
    cublasOperation_t operation;
    std::int64_t row_stride, batch_stride;
    std::uint32_t alignment;  ///< In bytes, up to 16, of every matrix of the batch.
  };

  explicit ProductShape(const Gemm& product);
  auto operator<=>(const ProductShape&) const = default;

  int m, n, k, batch;
  Operand a, b, c;
  cublasComputeType_t compute;
};

/// cuBLAS is column-major, so it sees each of our matrices transposed. A plan asks it for c' = b' a'.
class ProductPlan {
 public:
  static constexpr std::size_t most_workspace_bytes = 32 << 20;  // What cuBLAS's manual recommends for Hopper.

  ProductPlan(cublasHandle_t handle, const ProductShape& shape);

  /// Takes as much scratch memory as the kernel wants, which for most is none.
  void run(Stream stream, const Gemm& product) const;

 private:
  template <class Descriptor>
  using Owned = std::unique_ptr<Descriptor, cublasStatus_t (*)(Descriptor*)>;

  static Owned<cublasLtMatmulDescOpaque_t> describe(const ProductShape& shape);
  static Owned<cublasLtMatrixLayoutOpaque_t> describe(const ProductShape::Operand& matrix, int rows, int columns,
                                                      int batch);
  std::optional<cublasLtMatmulHeuristicResult_t> choose() const;
  void launch(Stream stream, const Gemm& product, const void* alpha, const void* beta) const;

  /// A cuBLAS handle holds one of cuBLASLt's, and may be passed for it.
  cublasLtHandle_t lt_handle() const { return reinterpret_cast<cublasLtHandle_t>(handle_); }

  cublasHandle_t handle_;
  ProductShape shape_;
  Owned<cublasLtMatmulDescOpaque_t> operation_;
  Owned<cublasLtMatrixLayoutOpaque_t> a_, b_, c_;
  std::optional<cublasLtMatmulHeuristicResult_t> choice_;
};

}  // namespace simt::gpu
