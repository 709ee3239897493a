#include "simt/gpu/product_plan.hpp"

#include <bit>
#include <new>
#include <stdexcept>
#include <string>
#include <utility>

namespace simt::gpu {
namespace {

cudaDataType type_of(const Matrix& matrix) {
  switch (matrix.element) {
    case Element::float16: return CUDA_R_16F;
    case Element::bfloat16: return CUDA_R_16BF;
    case Element::float32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

cublasComputeType_t compute_type_of(const Gemm& product) {
  if (product.a.element == Element::float64) return CUBLAS_COMPUTE_64F;
  const bool tf32 = product.allow_tf32 && product.a.element == Element::float32;
  return tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// cuBLAS uses a workspace to split K, or for a counter that hands out tiles. Either costs a second launch, which a
/// short K does not repay. Its fastest kernels, for aligned 16-bit rows, take longest to repay it.
bool gains_from_workspace(const ProductShape& shape) {
  const auto is_fast = [](const ProductShape::Operand& matrix) {
    return (matrix.type == CUDA_R_16F || matrix.type == CUDA_R_16BF) && matrix.alignment == 16 &&
           matrix.row_stride % 8 == 0;
  };
  return shape.k >= (is_fast(shape.a) && is_fast(shape.b) && shape.c.row_stride % 8 == 0 ? 2048 : 64);
}

}  // namespace

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
  }
}

ProductShape::Operand::Operand(const Matrix& matrix, int batch)
    : type(type_of(matrix)),
      operation(matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N),
      row_stride(matrix.row_stride),
      batch_stride(batch > 1 ? matrix.batch_stride : 0),
      alignment(1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(matrix.data) |
                                       static_cast<std::uintptr_t>(batch_stride * element_bytes(matrix)) | 16U)) {}

ProductShape::ProductShape(const Gemm& product)
    : m(product.m),
      n(product.n),
      k(product.k),
      batch(product.batch),
      a(product.a, batch),
      b(product.b, batch),
      c(product.c, batch),
      compute(compute_type_of(product)) {}

ProductPlan::ProductPlan(cublasHandle_t handle, const ProductShape& shape)
    : handle_(handle),
      shape_(shape),
      operation_(describe(shape)),
      a_(describe(shape.a, shape.m, shape.k, shape.batch)),
      b_(describe(shape.b, shape.k, shape.n, shape.batch)),
      c_(describe(shape.c, shape.m, shape.n, shape.batch)),
      choice_(choose()) {}

auto ProductPlan::describe(const ProductShape& shape) -> Owned<cublasLtMatmulDescOpaque_t> {
  cublasLtMatmulDesc_t made = nullptr;
  check(cublasLtMatmulDescCreate(&made, shape.compute, shape.compute == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F));
  Owned<cublasLtMatmulDescOpaque_t> operation(made, cublasLtMatmulDescDestroy);
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, std::int32_t value) {
    check(cublasLtMatmulDescSetAttribute(made, attribute, &value, sizeof(value)));
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, shape.b.operation);
  set(CUBLASLT_MATMUL_DESC_TRANSB, shape.a.operation);
  return operation;
}

auto ProductPlan::describe(const ProductShape::Operand& matrix, int rows, int columns, int batch)
    -> Owned<cublasLtMatrixLayoutOpaque_t> {
  if (matrix.operation == CUBLAS_OP_N) std::swap(rows, columns);
  cublasLtMatrixLayout_t made = nullptr;
  check(cublasLtMatrixLayoutCreate(&made, matrix.type, rows, columns, matrix.row_stride));
  Owned<cublasLtMatrixLayoutOpaque_t> layout(made, cublasLtMatrixLayoutDestroy);
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check(cublasLtMatrixLayoutSetAttribute(made, attribute, &value, sizeof(value)));
  };
  set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch);
  set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  return layout;
}

std::optional<cublasLtMatmulHeuristicResult_t> ProductPlan::choose() const {
  cublasLtMatmulPreference_t made = nullptr;
  check(cublasLtMatmulPreferenceCreate(&made));
  const Owned<cublasLtMatmulPreferenceOpaque_t> preference(made, cublasLtMatmulPreferenceDestroy);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(made, attribute, &value, sizeof(value)));
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{gains_from_workspace(shape_) ? most_workspace_bytes : 0});
  // With a 16-bit c, cuBLAS might otherwise add up partial sums in 16 bits.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, shape_.b.alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, shape_.a.alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, shape_.c.alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, shape_.c.alignment);

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(lt_handle(), operation_.get(), b_.get(), a_.get(),
                                                               c_.get(), c_.get(), made, 1, &best, &found);
  return status == CUBLAS_STATUS_SUCCESS && found > 0 ? std::optional(best) : std::nullopt;
}

void ProductPlan::run(Stream stream, const Gemm& product) const {
  const double alpha = product.alpha, beta = product.accumulate ? product.beta : 0;
  const auto float_alpha = static_cast<float>(alpha), float_beta = static_cast<float>(beta);
  shape_.compute == CUBLAS_COMPUTE_64F ? launch(stream, product, &alpha, &beta)
                                       : launch(stream, product, &float_alpha, &float_beta);
}

void ProductPlan::launch(Stream stream, const Gemm& product, const void* alpha, const void* beta) const {
  if (choice_) {
    const Scratch workspace(stream, choice_->workspaceSize);
    const cublasStatus_t status = cublasLtMatmul(
        lt_handle(), operation_.get(), alpha, product.b.data, b_.get(), product.a.data, a_.get(), beta, product.c.data,
        c_.get(), product.c.data, c_.get(), &choice_->algo, workspace.data(), choice_->workspaceSize, stream);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) return check(status);
  }

  // The older interface takes what no single kernel does, such as a batch that is too large for one grid.
  const Scratch workspace(stream, most_workspace_bytes);
  check(cublasSetStream(handle_, stream));
  check(cublasSetWorkspace(handle_, workspace.data(), most_workspace_bytes));
  const auto &a = shape_.a, &b = shape_.b, &c = shape_.c;
  check(cublasGemmStridedBatchedEx_64(handle_, b.operation, a.operation, shape_.n, shape_.m, shape_.k, alpha,  //
                                      product.b.data, b.type, b.row_stride, b.batch_stride,                    //
                                      product.a.data, a.type, a.row_stride, a.batch_stride, beta,              //
                                      product.c.data, c.type, c.row_stride, c.batch_stride,                    //
                                      shape_.batch, shape_.compute, CUBLAS_GEMM_DEFAULT));
}

}  // namespace simt::gpu
