/// @file
/// A batch of matrices, as matmul's kernels index it.
#pragma once

#include "api/contract/problems/matmul.hpp"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"
#include "tier2_optimized_cuda/common/long_sums.hpp"

namespace tierdnn::tier2::matmul {

/// A place on the two batch axes: the quotient and remainder of a matrix's number by the inner axis's size.
using BatchIndex = FastDivmod::Result;

struct Matrices {
  Matrices() = default;
  Matrices(const Tensor& tensor)
      : data(tensor.data),
        element_bytes(size_of(tensor.type)),
        outer(tensor.strides[0] == 0 ? 1 : tensor.shape[0]),
        inner(tensor.strides[1] == 0 ? 1 : tensor.shape[1]),
        rows(tensor.shape[2]),
        columns(tensor.shape[3]),
        outer_stride(outer > 1 ? tensor.strides[0] : 0),
        inner_stride(inner > 1 ? tensor.strides[1] : 0),
        row_stride(tensor.strides[2]),
        column_stride(tensor.strides[3]) {}

  constexpr std::int64_t offset(BatchIndex batch, int row, int column) const {
    return batch.quotient * outer_stride + batch.remainder * inner_stride + row * row_stride + column * column_stride;
  }
  template <class T>
  constexpr T& at(BatchIndex batch, int row, int column) const {
    return static_cast<T*>(data)[offset(batch, row, column)];
  }

  Matrices transposed() const {
    Matrices other = *this;
    std::swap(other.rows, other.columns);
    std::swap(other.row_stride, other.column_stride);
    return other;
  }

  /// Whether each row is contiguous, and clear of the next. `pitch` then leads from one to the next.
  bool is_row_major() const { return (columns == 1 || column_stride == 1) && pitch() >= columns; }
  std::int64_t pitch() const { return rows == 1 ? columns : row_stride; }

  /// Whether those rows are also made of aligned 16-byte vectors.
  bool has_row_vectors() const {
    const std::int64_t all = columns | pitch() | inner_stride | outer_stride;
    return is_row_major() && is_aligned(data, 16) && all * element_bytes % 16 == 0;
  }

  double bytes() const { return 1.0 * outer * inner * rows * columns * element_bytes; }

  void* data;
  int element_bytes;
  int outer, inner;  ///< 1 on an axis whose matrices are all the same one.
  int rows, columns;
  std::int64_t outer_stride, inner_stride, row_stride, column_stride;
};

/// Leaves room to round any index up to a whole tile.
inline Support indices_fit_32_bits(const Matmul& p) {
  return std::max({p.M(), p.N(), p.K()}) <= 1 << 30 ? accept : decline("a side of a matrix is longer than 2^30");
}

inline double bytes_of(const Matmul& p) {
  return Matrices(p.a).bytes() + Matrices(p.b).bytes() + Matrices(p.c).bytes();
}

}  // namespace tierdnn::tier2::matmul
