/// @file
/// Matrix products by cuBLAS.
#include "simt/blas.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <string>

#include <cublas_v2.h>

#include "simt/gpu/check.hpp"
#include "simt/gpu/fft.hpp"
#include "simt/gpu/scratch.hpp"

namespace simt {
namespace {

void check(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw std::bad_alloc();
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(std::string("cuBLAS failed: ") + cublasGetStatusString(status));
  }
}

cudaDataType type_of(const Matrix& matrix) {
  switch (matrix.element) {
    case Element::float16: return CUDA_R_16F;
    case Element::bfloat16: return CUDA_R_16BF;
    case Element::float32: return CUDA_R_32F;
    default: return CUDA_R_64F;
  }
}

cublasOperation_t operation_on(const Matrix& matrix) { return matrix.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }

constexpr std::size_t cublas_workspace_bytes = 32 << 20;  // What cuBLAS's manual recommends for Hopper.

// [depth]
/// How many terms cuBLAS may be given at once. It adds them up in turn, and a long float sum drifts, except that it
/// shares out the depth of a single product with few tiles.
std::int64_t deepest(const Gemm& product) {
  if (product.c.element != Element::float32) return product.k;
  const bool coarse = product.allow_tf32 || product.a.element != Element::float32;
  const std::int64_t shares = product.batch > 1 ? 1 : (1 << 20) / (std::int64_t{product.m} * product.n);
  return (coarse ? 1 << 15 : 1 << 13) * std::clamp<std::int64_t>(shares, 1, 32);
}
// [depth]

/// The same matrices, less their first rows and columns.
Matrix from(Matrix matrix, std::int64_t row, std::int64_t column) {
  if (matrix.is_transposed) std::swap(row, column);
  const int element_bytes = matrix.element == Element::float64 ? 8 : matrix.element == Element::float32 ? 4 : 2;
  matrix.data = static_cast<std::byte*>(matrix.data) + (row * matrix.row_stride + column) * element_bytes;
  return matrix;
}

class Cublas : public Blas {
 public:
  Cublas() {
    void* memory = nullptr;
    gpu::check(cudaMalloc(&memory, 1), "allocating");
    canary_.reset(memory);
    check(cublasCreate(&handle_));
    // With a 16-bit c, cuBLAS might otherwise add up partial sums in 16 bits.
    check(cublasSetMathMode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  /// Programs destroy handles from static destructors, when the CUDA runtime may have gone, or after a reset of the
  /// GPU. Either has taken the canary away, and all that cuBLAS held with it.
  ~Cublas() override {
    cudaPointerAttributes canary{};
    cudaPointerGetAttributes(&canary, canary_.get());
    if (canary.type == cudaMemoryTypeDevice) cublasDestroy(handle_);
  }

  std::size_t workspace_bytes() const override { return cublas_workspace_bytes; }

  void gemm_with_workspace(Stream stream, const Gemm& product, void* workspace) override {
    check(cublasSetStream(handle_, stream));
    check(cublasSetWorkspace(handle_, workspace, cublas_workspace_bytes));
    if (product.c.element == Element::float64) return multiply<double>(product, CUBLAS_COMPUTE_64F);

    const bool tf32 = product.allow_tf32 && product.a.element == Element::float32;
    const std::int64_t depth = deepest(product);
    Gemm part = product;
    for (std::int64_t first = 0; first < product.k; first += depth, part.accumulate = true, part.beta = 1) {
      part.k = static_cast<int>(std::min(depth, product.k - first));
      part.a = from(product.a, 0, first);
      part.b = from(product.b, first, 0);
      multiply<float>(part, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
    }
  }

  bool can_do_fourier(Stream stream, const Fourier& grids) const override { return plans_.can_run(stream, grids); }
  void fourier(Stream stream, const Fourier& grids) override { plans_.run(stream, grids); }

 private:
  /// cuBLAS is column-major, so it sees each of our matrices transposed. We ask it for c' = b' a'.
  template <class Scalar>
  void multiply(const Gemm& product, cublasComputeType_t compute) {
    const auto& [m, n, k, batch, a, b, c, accumulate, allow_tf32, wide_alpha, wide_beta] = product;
    const auto alpha = static_cast<Scalar>(wide_alpha), beta = static_cast<Scalar>(accumulate ? wide_beta : 0);
    check(cublasGemmStridedBatchedEx_64(handle_, operation_on(b), operation_on(a), n, m, k, &alpha,  //
                                        b.data, type_of(b), b.row_stride, b.batch_stride,            //
                                        a.data, type_of(a), a.row_stride, a.batch_stride, &beta,     //
                                        c.data, type_of(c), c.row_stride, c.batch_stride,            //
                                        batch, compute, CUBLAS_GEMM_DEFAULT));
  }

  gpu::ScratchReserve reserve_{cublas_workspace_bytes};
  std::unique_ptr<void, decltype(&cudaFree)> canary_{nullptr, cudaFree};
  cublasHandle_t handle_{};
  gpu::FourierPlans plans_;
};

}  // namespace

std::unique_ptr<Blas> open_blas() { return std::make_unique<Cublas>(); }

}  // namespace simt
