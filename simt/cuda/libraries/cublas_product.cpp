#include "simt/cuda/libraries/cublas_product.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <complex>

#include "simt/float16.hpp"

namespace simt::cublas {
namespace {

/// What tensor cores make of a float before they multiply it.
using Narrowing = float (*)(float);

float to_tf32(float value) {
  return std::isfinite(value) ? std::bit_cast<float>((std::bit_cast<unsigned>(value) + 0x1000) & 0xFFFFE000) : value;
}

Narrowing narrowing_for(cublasComputeType_t compute, cublasMath_t math) {
  if (compute == CUBLAS_COMPUTE_32F_FAST_16F) return [](float value) -> float { return Half(value); };
  if (compute == CUBLAS_COMPUTE_32F_FAST_16BF) return [](float value) -> float { return BFloat16(value); };
  const bool by_mode = compute == CUBLAS_COMPUTE_32F && (math & 15) == CUBLAS_TF32_TENSOR_OP_MATH;
  return by_mode || compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? to_tf32 : nullptr;
}

template <class T>
View<T> matrix_of(const Matrices& batch, int index) {
  const void* first = batch.stride ? static_cast<const T*>(batch.data) + index * *batch.stride
                                   : static_cast<const void* const*>(batch.data)[index];
  const View<T> stored{static_cast<T*>(const_cast<void*>(first)), 1, batch.ld};
  return batch.op == CUBLAS_OP_N ? stored : stored.transposed();
}

/// op(X) as packed columns of the sums' type, so that the inner loop is a plain one.
template <class In, class Sum>
std::vector<Sum> packed(const Matrices& batch, int index, int rows, int columns, Narrowing narrow) {
  const View<In> x = matrix_of<In>(batch, index);
  std::vector<Sum> cells;
  for (int j = 0; j < columns; ++j) {
    for (int i = 0; i < rows; ++i) {
      Sum& cell = cells.emplace_back(x(i, j));
      if constexpr (std::is_same_v<In, float>) cell = narrow ? narrow(cell) : cell;
      if constexpr (requires { cell.imag(); }) cell = batch.op == CUBLAS_OP_C ? std::conj(cell) : cell;
    }
  }
  return cells;
}

template <class In, class Out, class Sum>
void multiply_one(const Product& p, int index, Sum alpha, Sum beta, Narrowing narrow) {
  const int depth = alpha == Sum{} ? 0 : p.k;
  const std::vector<Sum> a = packed<In, Sum>(p.A, index, p.m, depth, narrow),
                         b = packed<In, Sum>(p.B, index, depth, p.n, narrow);
  const View<Out> c = matrix_of<Out>(p.C, index);
  for (std::int64_t j = 0; j < p.n; ++j) {
    std::vector<Sum> sums(p.m);
    for (std::int64_t l = 0; l < depth; ++l) {
      const Sum factor = b[j * depth + l];
      for (int i = 0; i < p.m; ++i) sums[i] += a[l * p.m + i] * factor;
    }
    for (int i = 0; i < p.m; ++i)
      c(i, j) = static_cast<Out>(alpha * sums[i] + (beta == Sum{} ? Sum{} : beta * Sum(c(i, j))));
  }
}

/// Whether an array of pointers may be read. If not, the call will be refused.
bool are_allocated(const void* pointers, int count) {
  return std::ranges::all_of(std::array{0, count - 1}, [&](int i) {
    cudaPointerAttributes attributes{};
    cudaPointerGetAttributes(&attributes, static_cast<const void* const*>(pointers) + i);
    return attributes.type != cudaMemoryTypeUnregistered;
  });
}

template <class T>
void name_memory(Call& call, const char* name, const Matrices& batch, int rows, int columns, int count) {
  const std::size_t bytes = call.span_of(name, batch.ld, rows, columns, batch.op) * sizeof(T);
  if (bytes == 0 || count == 0 || call.has_failed()) return;
  if (!batch.stride) {
    call.uses(name, batch.data, count * sizeof(void*), false);
    if (call.is_captured() || !are_allocated(batch.data, count)) return;
  }
  for (int i = 0; i < count; ++i) call.uses(name, matrix_of<T>(batch, i).data, bytes, !std::is_const_v<T>);
}

template <class In, class Out, class Sum, class Scale = Sum>
cublasStatus_t gemm_as(Call& call, const Product& p) {
  const Scalar alpha = call.scalar("alpha", static_cast<const Scale*>(p.alpha));
  const Scalar beta = call.scalar("beta", static_cast<const Scale*>(p.beta));
  const bool reads_inputs = p.m > 0 && p.n > 0 && (alpha.on_device || Sum(alpha.value) != Sum{});
  name_memory<const In>(call, "A", p.A, p.m, p.k, reads_inputs ? p.count : 0);
  name_memory<const In>(call, "B", p.B, p.k, p.n, reads_inputs ? p.count : 0);
  name_memory<Out>(call, "C", p.C, p.m, p.n, p.count);
  if (p.m == 0 || p.n == 0) return call.status();
  return call.run([=, narrow = narrowing_for(p.compute, call.settings().math)] {
    for (int i = 0; i < p.count; ++i) multiply_one<In, Out, Sum>(p, i, *alpha, *beta, narrow);
  });
}

}  // namespace

cublasStatus_t gemm(Call call, const Product& p) {
  call.require_operation(p.A.op), call.require_operation(p.B.op), call.require_sizes({p.m, p.n, p.k, p.count});
  const auto types_are = [&](cudaDataType in, cudaDataType out) {
    return p.A.type == in && p.B.type == in && p.C.type == out;
  };
  using Complex = std::complex<float>;
  using DoubleComplex = std::complex<double>;
  switch (p.compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC:
      if (types_are(CUDA_R_16F, CUDA_R_16F)) return gemm_as<Half, Half, float, Half>(call, p);
      break;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC:
      if (types_are(CUDA_R_8I, CUDA_R_32I))
        return gemm_as<std::int8_t, std::int32_t, std::int64_t, std::int32_t>(call, p);
      break;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
      if (types_are(CUDA_R_64F, CUDA_R_64F)) return gemm_as<double, double, double>(call, p);
      if (types_are(CUDA_C_64F, CUDA_C_64F)) return gemm_as<DoubleComplex, DoubleComplex, DoubleComplex>(call, p);
      break;
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
      if (types_are(CUDA_R_32F, CUDA_R_32F)) return gemm_as<float, float, float>(call, p);
      if (types_are(CUDA_C_32F, CUDA_C_32F)) return gemm_as<Complex, Complex, Complex>(call, p);
      if (types_are(CUDA_R_16F, CUDA_R_16F)) return gemm_as<Half, Half, float>(call, p);
      if (types_are(CUDA_R_16F, CUDA_R_32F)) return gemm_as<Half, float, float>(call, p);
      if (types_are(CUDA_R_16BF, CUDA_R_16BF)) return gemm_as<BFloat16, BFloat16, float>(call, p);
      if (types_are(CUDA_R_16BF, CUDA_R_32F)) return gemm_as<BFloat16, float, float>(call, p);
      if (types_are(CUDA_R_8I, CUDA_R_32F)) return gemm_as<std::int8_t, float, float>(call, p);
      break;
  }
  call.require(false, "the types of A, B, C and the arithmetic", "are not a combination that cuBLAS has",
               CUBLAS_STATUS_NOT_SUPPORTED);
  return call.status();
}

}  // namespace simt::cublas
