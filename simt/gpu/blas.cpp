/// @file
/// Matrix products by cuBLAS.
#include "simt/blas.hpp"

#include <algorithm>
#include <map>

#include "simt/gpu/check.hpp"
#include "simt/gpu/fft.hpp"
#include "simt/gpu/product_plan.hpp"
#include "simt/gpu/scratch.hpp"

namespace simt {
namespace {

using gpu::check;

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
  matrix.data = static_cast<std::byte*>(matrix.data) + (row * matrix.row_stride + column) * gpu::element_bytes(matrix);
  return matrix;
}

class Cublas : public Blas {
 public:
  Cublas() {
    void* memory = nullptr;
    check(cudaMalloc(&memory, 1), "allocating");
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

  void gemm(Stream stream, const Gemm& product) override {
    const std::int64_t depth = deepest(product);
    Gemm part = product;
    for (std::int64_t first = 0; first < product.k; first += depth, part.accumulate = true, part.beta = 1) {
      part.k = static_cast<int>(std::min(depth, product.k - first));
      part.a = from(product.a, 0, first);
      part.b = from(product.b, first, 0);
      plan_for(part).run(stream, part);
    }
  }

  bool can_do_fourier(Stream stream, const Fourier& grids) const override { return plans_.can_run(stream, grids); }
  void fourier(Stream stream, const Fourier& grids) override { plans_.run(stream, grids); }

 private:
  /// Choosing a kernel takes cuBLAS longer than launching it, and a network makes the same calls in every step.
  const gpu::ProductPlan& plan_for(const Gemm& product) {
    constexpr std::size_t most_plans = 4096;  // For a program whose calls never repeat.
    if (products_.size() > most_plans) products_.clear();
    const gpu::ProductShape shape(product);
    return products_.try_emplace(shape, handle_, shape).first->second;
  }

  gpu::ScratchReserve reserve_{gpu::ProductPlan::most_workspace_bytes};
  std::unique_ptr<void, decltype(&cudaFree)> canary_{nullptr, cudaFree};
  cublasHandle_t handle_{};
  std::map<gpu::ProductShape, gpu::ProductPlan> products_;
  gpu::FourierPlans plans_;
};

}  // namespace

std::unique_ptr<Blas> open_blas() { return std::make_unique<Cublas>(); }

}  // namespace simt
