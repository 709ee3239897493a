/// @file
/// Sixteen rows of a matrix in a warp's registers, laid out as `mma.sync` leaves its sums.
#pragma once

#include "tier2_optimized_cuda/attention/tile/tokens.cuh"
#include "tier2_optimized_cuda/common/warp_reduce.cuh"

namespace tierdnn::tier2::attention {

__device__ inline int lane_index() { return static_cast<int>(threadIdx.x % simt::warp_size); }
__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / simt::warp_size); }

// [fragment]
/// A lane has two of the rows, and of each 8 columns two: `cells[n][2 * r + e]` is in row lane_row(r) and column
/// lane_column(n, e). So the four lanes of a *quad* hold a row between them.
template <int Columns>
struct Fragment {
  static constexpr int blocks = Columns / 8;

  /// Calls `body(cell, n, r, e)`, unrolled so that the cells stay in registers.
  template <class Body>
  __device__ void for_each(const Body& body) {
#pragma unroll
    for (int i = 0; i < blocks * 4; ++i) body(cells[i / 4][i % 4], i / 4, i % 4 / 2, i % 2);
  }

  float cells[blocks][4] = {};
};

__device__ inline int lane_row(int r) { return lane_index() / 4 + 8 * r; }
__device__ inline int lane_column(int n, int e) { return 8 * n + lane_index() % 4 * 2 + e; }
// [fragment]

__device__ inline float quad_maximum(float value) {
  return warp_reduce(value, [](float a, float b) { return fmaxf(a, b); }, 1, 4);
}

__device__ inline float quad_sum(float value) {
  return warp_reduce(value, [](float a, float b) { return a + b; }, 1, 4);
}

/// Which column of a weighted sum of rows a cell is. Rows of floats are read four columns at a time, so there a lane
/// has 8 neighbouring columns of each 32.
template <class Cell>
__device__ int sum_column(int n, int e) {
  return sizeof(Cell) == 2 ? lane_column(n, e) : n / 4 * 32 + lane_index() % 4 * 8 + e * 4 + n % 4;
}

/// Writes a weighted sum of rows of `Source` to shared memory, each row times its factor. A factor of 0 gives zeros,
/// whatever the sums are.
template <class Source, int Columns, class Cell>
__device__ void spill(Fragment<Columns>& sums, const float (&factors)[2], SharedRows<Cell> to) {
  sums.for_each([&](float sum, int n, int r, int e) {
    to.row(lane_row(r))[sum_column<Source>(n, e)] = narrow<Cell>(factors[r] == 0 ? 0.0F : sum * factors[r]);
  });
  __syncwarp();
}

}  // namespace tierdnn::tier2::attention
