/// @file
/// Matrix products and Fourier transforms: cuBLAS and cuFFT on a GPU, plain loops on the emulator.
#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>

#include "simt/device_properties.hpp"
#include "simt/float16.hpp"
#include "simt/scratch.hpp"

namespace simt {

enum class Element { float16, bfloat16, float32, float64 };

template <class T>
inline constexpr Element element_of = std::is_same_v<T, Half>       ? Element::float16
                                      : std::is_same_v<T, BFloat16> ? Element::bfloat16
                                      : std::is_same_v<T, float>    ? Element::float32
                                                                    : Element::float64;

/// A batch of row-major matrices.
struct Matrix {
  template <class T>
  Matrix(T* first, std::int64_t row_stride, std::int64_t batch_stride = 0)
      : data(const_cast<std::remove_const_t<T>*>(first)),
        element(element_of<std::remove_const_t<T>>),
        row_stride(row_stride),
        batch_stride(batch_stride) {}

  Matrix transposed() const {
    Matrix result = *this;
    result.is_transposed = !is_transposed;
    return result;
  }

  void* data;
  Element element;
  std::int64_t row_stride, batch_stride;
  bool is_transposed = false;
};

/// c = alpha a b, plus beta c if `accumulate`, for each matrix of the batch. a is m x k, b is k x n and c is m x n.
/// a and b have one type. The sums are double for double and float otherwise.
/// c has the type of the sums or of a, and is never transposed.
struct Gemm {
  /// For a c that is transposed: its transpose is the product of the transposes, in the other order.
  Gemm with_row_major_c() const {
    if (!c.is_transposed) return *this;
    return {n, m, k, batch, b.transposed(), a.transposed(), c.transposed(), accumulate, allow_tf32, alpha, beta};
  }

  int m, n, k;
  int batch = 1;
  Matrix a, b, c;
  bool accumulate = false;
  bool allow_tf32 = false;
  double alpha = 1, beta = 1;
};

/// `count` real grids that become their spectra in place, or the reverse. Neither direction divides by the size.
/// `columns` is even. A spectrum has columns / 2 + 1 complex numbers in each row; the rest follow by symmetry.
struct Fourier {
  constexpr int pitch() const { return columns + 2; }

  int rows, columns, count;
  bool inverse;
  float* data = nullptr;
};

class Blas {
 public:
  virtual ~Blas() = default;
  /// Never waits, so a CUDA graph can capture it. Calls on different streams share no memory.
  virtual void gemm(Stream stream, const Gemm& product) = 0;

  /// The first transform of a shape allocates, so it cannot be done while the stream is being captured.
  virtual bool can_do_fourier(Stream stream, const Fourier& grids) const = 0;
  virtual void fourier(Stream stream, const Fourier& grids) = 0;
};

std::unique_ptr<Blas> open_blas();

}  // namespace simt
