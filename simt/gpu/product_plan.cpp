#include "simt/gpu/product_plan.hpp"

#include <bit>
#include <cstdio>   // KNOB
#include <cstdlib>  // KNOB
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
  if (shape_.knob == 1 || shape_.knob == 2) return std::nullopt;  // KNOB
  cublasLtMatmulPreference_t made = nullptr;
  check(cublasLtMatmulPreferenceCreate(&made));
  const Owned<cublasLtMatmulPreferenceOpaque_t> preference(made, cublasLtMatmulPreferenceDestroy);
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(cublasLtMatmulPreferenceSetAttribute(made, attribute, &value, sizeof(value)));
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{most_workspace_bytes});
  // With a 16-bit c, cuBLAS might otherwise add up partial sums in 16 bits.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, shape_.b.alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, shape_.a.alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, shape_.c.alignment);
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, shape_.c.alignment);
  if (shape_.knob == 3) set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{0});  // KNOB

  cublasLtMatmulHeuristicResult_t all[8]{};                   // KNOB
  const int rank = shape_.knob >= 10 ? shape_.knob - 10 : 0;  // KNOB
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(lt_handle(), operation_.get(), b_.get(), a_.get(),
                                                               c_.get(), c_.get(), made, rank + 1, all, &found);
  if (status != CUBLAS_STATUS_SUCCESS || found == 0) return std::nullopt;
  const cublasLtMatmulHeuristicResult_t best = all[found - 1];
  if (std::getenv("TIERDNN_KNOB_SAY")) {                                                                   // KNOB
    int id = 0, splits = 0, tile = 0;                                                                      // KNOB
    std::size_t size = 0;                                                                                  // KNOB
    cublasLtMatmulAlgoConfigGetAttribute(&best.algo, CUBLASLT_ALGO_CONFIG_ID, &id, 4, &size);              // KNOB
    cublasLtMatmulAlgoConfigGetAttribute(&best.algo, CUBLASLT_ALGO_CONFIG_SPLITK_NUM, &splits, 4, &size);  // KNOB
    cublasLtMatmulAlgoConfigGetAttribute(&best.algo, CUBLASLT_ALGO_CONFIG_TILE_ID, &tile, 4, &size);       // KNOB
    std::printf("# knob %d: %d %d %d %d id %d splits %d tile %d workspace %zu waves %.2f\n", shape_.knob,  // KNOB
                shape_.m, shape_.n, shape_.k, shape_.batch, id, splits, tile, best.workspaceSize,          // KNOB
                best.wavesCount);                                                                          // KNOB
    std::fflush(stdout);                                                                                   // KNOB
  }  // KNOB
  return best;
}

void ProductPlan::run(Stream stream, const Gemm& product) const {
  const double alpha = product.alpha, beta = product.accumulate ? product.beta : 0;
  const auto float_alpha = static_cast<float>(alpha), float_beta = static_cast<float>(beta);
  shape_.compute == CUBLAS_COMPUTE_64F ? launch(stream, product, &alpha, &beta)
                                       : launch(stream, product, &float_alpha, &float_beta);
}

void ProductPlan::launch(Stream stream, const Gemm& product, const void* alpha, const void* beta) const {
  if (choice_) {
    const Scratch workspace(stream, shape_.knob == 4 ? most_workspace_bytes : choice_->workspaceSize);  // KNOB
    const cublasStatus_t status = cublasLtMatmul(
        lt_handle(), operation_.get(), alpha, product.b.data, b_.get(), product.a.data, a_.get(), beta, product.c.data,
        c_.get(), product.c.data, c_.get(), &choice_->algo, workspace.data(), choice_->workspaceSize, stream);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED) return check(status);
  }

  // The older interface takes what no single kernel does, such as a batch that is too large for one grid.
  const std::size_t bytes = shape_.knob == 2 ? 8 << 20 : most_workspace_bytes;  // KNOB
  const Scratch workspace(stream, bytes);
  check(cublasSetStream(handle_, stream));
  check(cublasSetWorkspace(handle_, workspace.data(), bytes));
  const auto &a = shape_.a, &b = shape_.b, &c = shape_.c;
  check(cublasGemmStridedBatchedEx_64(handle_, b.operation, a.operation, shape_.n, shape_.m, shape_.k, alpha,  //
                                      product.b.data, b.type, b.row_stride, b.batch_stride,                    //
                                      product.a.data, a.type, a.row_stride, a.batch_stride, beta,              //
                                      product.c.data, c.type, c.row_stride, c.batch_stride,                    //
                                      shape_.batch, shape_.compute, CUBLAS_GEMM_DEFAULT));
}

}  // namespace simt::gpu
