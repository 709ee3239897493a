/// @file
/// The emulator's stand-ins for cuBLAS and cuFFT. It never rounds to TF32.
#include "simt/blas.hpp"

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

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
  std::vector<double> row(product.n);  // A long float sum would drift.
  const auto store = [&](auto& out, double sum) {
    out = static_cast<Sum>(product.alpha * sum + (product.accumulate ? product.beta * static_cast<Sum>(out) : 0));
  };
  for (int batch = 0; batch < product.batch; ++batch) {
    for (int i = 0; i < product.m; ++i) {
      std::ranges::fill(row, 0);
      for (int k = 0; k < product.k; ++k) {
        const Sum a = element<T>(product.a, batch, i, k);
        for (int j = 0; j < product.n; ++j) row[j] += a * element<T>(product.b, batch, k, j);
      }
      for (int j = 0; j < product.n; ++j) {
        if (product.c.element == element_of<Sum>) {
          store(element<Sum>(product.c, batch, i, j), row[j]);
        } else {
          store(element<T>(product.c, batch, i, j), row[j]);
        }
      }
    }
  }
}

using Complex = std::complex<double>;

/// The discrete Fourier transform of the `count` numbers that lie `stride` apart, by halving while that is possible.
std::vector<Complex> spectrum(const Complex* values, int count, std::ptrdiff_t stride, const Complex* roots,
                              std::ptrdiff_t root_stride) {
  if (count == 1) return {*values};
  const int ways = count % 2 == 0 ? 2 : count, rest = count / ways;
  std::vector<Complex> result(count);
  for (int way = 0; way < ways; ++way) {
    const std::vector<Complex> part = spectrum(values + way * stride, rest, stride * ways, roots, root_stride * ways);
    for (int k = 0; k < count; ++k) result[k] += part[k % rest] * roots[way * k % count * root_stride];
  }
  return result;
}

/// Transforms the rows of a matrix and transposes it, so that two calls transform both axes.
std::vector<Complex> transform_rows(const std::vector<Complex>& matrix, int columns, bool inverse) {
  const std::size_t rows = matrix.size() / columns;
  std::vector<Complex> roots(columns), result(matrix.size());
  for (int k = 0; k < columns; ++k) roots[k] = std::polar(1.0, (inverse ? 2 : -2) * std::numbers::pi * k / columns);
  for (std::size_t i = 0; i < rows; ++i) {
    const std::vector<Complex> row = spectrum(&matrix[i * columns], columns, 1, roots.data(), 1);
    for (int j = 0; j < columns; ++j) result[j * rows + i] = row[j];
  }
  return result;
}

void transform_grid(const Fourier& grids, float* grid) {
  const std::size_t rows = grids.rows, columns = grids.columns, pitch = grids.pitch();
  const auto stored = [&](std::size_t i, std::size_t j) -> auto& {
    return reinterpret_cast<std::complex<float>*>(grid + i * pitch)[j];
  };
  std::vector<Complex> cells(rows * columns);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      cells[i * columns + j] = !grids.inverse     ? grid[i * pitch + j]
                               : j <= columns / 2 ? stored(i, j)
                                                  : std::conj(stored((rows - i) % rows, columns - j));
    }
  }
  cells = transform_rows(transform_rows(cells, grids.columns, grids.inverse), grids.rows, grids.inverse);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      if (grids.inverse) grid[i * pitch + j] = static_cast<float>(cells[i * columns + j].real());
      if (!grids.inverse && j <= columns / 2) stored(i, j) = cells[i * columns + j];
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

  bool can_do_fourier(Stream, const Fourier&) const override { return true; }
  void fourier(Stream, const Fourier& grids) override {
    if (emulator::skips_library_call()) return;
    for (std::int64_t i = 0; i < grids.count; ++i) transform_grid(grids, grids.data + i * grids.rows * grids.pitch());
  }
};

}  // namespace

std::unique_ptr<Blas> open_blas() { return std::make_unique<PlainBlas>(); }

}  // namespace simt
