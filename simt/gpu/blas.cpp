/// @file
/// Matrix products by cuBLAS.
#include "simt/blas.hpp"

#include <new>
#include <stdexcept>
#include <string>

#include <cublas_v2.h>

#include "simt/gpu/check.hpp"
#include "simt/gpu/fft.hpp"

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

class Cublas : public Blas {
 public:
  Cublas() {
    void* memory = nullptr;
    gpu::check(cudaMalloc(&memory, workspace_bytes), "allocating cuBLAS's workspace");
    workspace_.reset(memory);
    check(cublasCreate(&handle_));
    // With a 16-bit c, cuBLAS might otherwise add up partial sums in 16 bits.
    check(cublasSetMathMode(handle_, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  }
  Cublas(const Cublas&) = delete;
  Cublas& operator=(const Cublas&) = delete;

  /// Programs destroy handles from static destructors, when the CUDA runtime may have gone, or after a reset of the
  /// GPU. Either has taken the workspace away, and all that cuBLAS held with it.
  ~Cublas() override {
    cudaPointerAttributes workspace{};
    cudaPointerGetAttributes(&workspace, workspace_.get());
    if (workspace.type == cudaMemoryTypeDevice) cublasDestroy(handle_);
  }

  void gemm(Stream stream, const Gemm& product) override {
    check(cublasSetStream(handle_, stream));
    check(cublasSetWorkspace(handle_, workspace_.get(), workspace_bytes));  // Setting the stream has reset it.
    if (product.c.element == Element::float64) {
      multiply<double>(product, CUBLAS_COMPUTE_64F);
    } else {
      const bool tf32 = product.allow_tf32 && product.a.element == Element::float32;
      multiply<float>(product, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F);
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

  static constexpr std::size_t workspace_bytes = 32 << 20;  // What cuBLAS's manual recommends for Hopper.
  std::unique_ptr<void, decltype(&cudaFree)> workspace_{nullptr, cudaFree};
  cublasHandle_t handle_{};
  gpu::FourierPlans plans_;
};

}  // namespace

std::unique_ptr<Blas> open_blas() { return std::make_unique<Cublas>(); }

}  // namespace simt
