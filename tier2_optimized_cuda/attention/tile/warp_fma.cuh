/// @file
/// A warp's two kinds of product, in plain float.
#pragma once

#include "tier2_optimized_cuda/attention/tile/fragments.cuh"

namespace tierdnn::tier2::attention {

struct WarpFma {
  using Cell = float;

  // [dots]
  /// dots(i, j) += a's row i dotted with b's row j. Each vector that a lane loads serves two rows or many columns.
  template <int Columns>
  __device__ static void add_dots(Fragment<Columns>& dots, SharedRows<float> a, SharedRows<float> b, int depth) {
#pragma unroll 1
    for (int c = 0; c < depth; c += 4) {
      const float4 rows[2] = {four(a, lane_row(0), c), four(a, lane_row(1), c)};
      dots.for_each([&](float& dot, int n, int r, int e) {
        const float4 other = four(b, lane_column(n, e), c);
        dot = dot + rows[r].x * other.x + rows[r].y * other.y + rows[r].z * other.z + rows[r].w * other.w;
      });
    }
  }
  // [dots]

  /// sums' row i += the sum over j of weights(i, j) times row j. The lanes of a quad lend their weights in turn.
  /// The tile is added up by itself first, so that `sums` takes one term for it and drifts that much less.
  template <int Columns, int Rows>
  __device__ static void add_weighted_rows(Fragment<Columns>& sums, const Fragment<Rows>& weights,
                                           SharedRows<float> rows) {
#pragma unroll
    for (int first = 0; first < Columns; first += 64) {
      Fragment<64> part;
#pragma unroll 1
      for (int lender = 0; lender < 4; ++lender) {
#pragma unroll
        for (int own = 0; own < Rows / 4; ++own) {
          const int j = own / 2 * 8 + lender * 2 + own % 2;
#pragma unroll
          for (int r = 0; r < 2; ++r) {
            const float weight = __shfl_sync(simt::all_lanes, weights.cells[own / 2][2 * r + own % 2], lender, 4);
#pragma unroll
            for (int i = 0; i < 4; ++i) {
              const int n = i / 2 * 4, e = i % 2;
              const float4 values = four(rows, j, first + sum_column<float>(n, e));
              part.cells[n][2 * r + e] += weight * values.x;
              part.cells[n + 1][2 * r + e] += weight * values.y;
              part.cells[n + 2][2 * r + e] += weight * values.z;
              part.cells[n + 3][2 * r + e] += weight * values.w;
            }
          }
        }
      }
      part.for_each([&](float value, int n, int r, int e) { sums.cells[first / 8 + n][2 * r + e] += value; });
    }
  }

 private:
  __device__ static float4 four(SharedRows<float> tile, int row, int column) {
    return *reinterpret_cast<const float4*>(tile.row(row) + column);
  }
};

}  // namespace tierdnn::tier2::attention
