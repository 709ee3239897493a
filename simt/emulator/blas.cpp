/// @file
/// The emulator's stand-in for cuBLAS. It never rounds to TF32.
#include "simt/blas.hpp"

#include <algorithm>

#include "simt/emulator/observer.hpp"

namespace simt {
namespace {

template <class T>
T& element(const Matrix& matrix, int batch, int row, int column) {
  if (matrix.is_transposed) std::swap(row, column);
  return static_cast<T*>(matrix.data)[batch * matrix.batch_stride + row * matrix.row_stride + column];
}

template <class T, class Sum>
void multiply(const Gemm& product) {
  for (int batch = 0; batch < product.batch; ++batch) {
    for (int i = 0; i < product.m; ++i) {
      Sum* row = &element<Sum>(product.c, batch, i, 0);
      if (!product.accumulate) std::fill_n(row, product.n, 0);
      for (int k = 0; k < product.k; ++k) {
        const Sum a = element<T>(product.a, batch, i, k);
        for (int j = 0; j < product.n; ++j) row[j] += a * element<T>(product.b, batch, k, j);
      }
    }
  }
}

class PlainBlas : public Blas {
 public:
  void gemm(Stream, const Gemm& product) override {
    if (emulator::skips_library_call()) return;
    switch (product.a.element) {
      case Element::float16: multiply<Half, float>(product); break;
      case Element::bfloat16: multiply<BFloat16, float>(product); break;
      case Element::float32: multiply<float, float>(product); break;
      case Element::float64: multiply<double, double>(product); break;
    }
  }
};

}  // namespace

std::unique_ptr<Blas> open_blas() { return std::make_unique<PlainBlas>(); }

}  // namespace simt
