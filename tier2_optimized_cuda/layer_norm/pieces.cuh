/// @file
/// Cutting rows into pieces, with a block for each.
#pragma once

#include "tier2_optimized_cuda/common/long_sums.hpp"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/layer_norm/matrices.cuh"

namespace tierdnn::tier2 {

inline constexpr int piece_threads = 256;

/// The vectors that a thread asks for before it uses any.
constexpr int piece_batch(int width) { return width == 1 ? 8 : 4; }

struct RowPiece {
  int row;
  int first, end;  ///< This thread's first column, and the piece's end.
};

struct RowPieces {
  /// Enough to fill the GPU, and to keep each thread's sum short.
  RowPieces(const NormRows& p, int vector_width, const simt::DeviceProperties& device) : width(p.width) {
    const int wanted = simt::divide_up(16 * device.multiprocessors, p.rows);
    const int share = std::min(simt::divide_up(width, wanted), piece_threads * longest_float_sum);
    columns = round_up(share, piece_threads * piece_batch(vector_width) * vector_width);
    per_row = simt::divide_up(width, columns);
    count = p.rows * per_row;
  }

  __device__ RowPiece piece(int number, int vector_width) const {
    const int start = number % per_row * columns;
    return {number / per_row, start + static_cast<int>(threadIdx.x) * vector_width, min(start + columns, width)};
  }

  int width, columns, per_row, count;
};

}  // namespace tierdnn::tier2
