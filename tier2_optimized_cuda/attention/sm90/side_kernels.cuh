/// @file
/// The small kernels before and after the backward rung on Hopper.
#pragma once

#include "tier2_optimized_cuda/attention/sm90/backward.cuh"

namespace tierdnn::tier2::attention::sm90 {

/// A block fills in the RowTerms of one tile, and sets its count of turns to 0. If no key will ever add to the tile's
/// dq, it writes those zeros.
template <class T, int Width>
__global__ void __launch_bounds__(256, 4)
    prepare_rows_kernel(Options options, BackwardArrays<Width> arrays, int tiles, HeadView<const T> y,
                        HeadView<const T> dy, HeadView<const float> lse, HeadView<T> dq) {
  constexpr int rows = tile_queries<Width>, lanes = Width / 8, passes = rows * lanes / 256;
  using Eight = Vector<T, 8>;
  simt::wait_for_previous_kernel();
  const int head = blockIdx.x / tiles, b = head / options.H, h = head % options.H, first = blockIdx.x % tiles * rows;
  const int column = threadIdx.x % lanes * 8, own_row = threadIdx.x / lanes;
  const SequenceMask mask = options.mask_of(b);
  const TokenRange seen = mask.keys_of(first, first + rows);
  RowTerms<rows>& terms = arrays.terms[blockIdx.x];

  const int t = threadIdx.x;
  const float own_lse = t < rows && first + t < mask.queries ? lse(b, h, first + t) : -INFINITY;
  uint4 ys[passes], dys[passes];
#pragma unroll
  for (int i = 0; i < passes; ++i) {  // With no branch between them, all these loads are in flight together.
    const int query = min(first + own_row + i * 256 / lanes, options.queries - 1);
    ys[i] = Eight::load(&y(b, h, query) + min(column, options.value_width - 8)).words;
    dys[i] = Eight::load(&dy(b, h, query) + min(column, options.value_width - 8)).words;
  }
#pragma unroll
  for (int i = 0; i < passes; ++i) {
    const int row = own_row + i * 256 / lanes;
    const Floats<8> y_cells = Eight{ys[i]}.unpack(), dy_cells = Eight{dys[i]}.unpack();
    float delta = 0;
    for (int c = 0; c < 8; ++c) delta += y_cells[c] * dy_cells[c];
    const bool is_inside = first + row < mask.queries && column < options.value_width;
    delta = warp_reduce(is_inside ? delta : 0, [](float a, float b) { return a + b; }, 1, lanes);
    if (column == 0) terms.delta[row] = delta;
  }
  if (seen.end <= seen.first && column < options.width) {
    for (int query = first + own_row; query < min(first + rows, options.queries); query += 256 / lanes)
      Eight{}.store(&dq(b, h, query, column));
  }

  const bool sees_keys = own_lse != -INFINITY;
  const int is_huge = __syncthreads_or(sees_keys && fabsf(own_lse) * log2_e > huge_offset);
  if (t < rows) terms.offset[t] = sees_keys ? -own_lse * (is_huge ? 1 : log2_e) : -INFINITY;
  if (t > 0) return;
  terms.is_huge = is_huge;
  arrays.added[blockIdx.x] = 0;
  if (blockIdx.x == 0) arrays.added[gridDim.x] = 0;
}

/// One of dk and dv, and its partial sums: `splits` neighbouring heads for each of its own.
template <class T>
struct SplitGradient {
  HeadView<T> whole, parts;
  int width;
};

/// A thread adds up eight cells of dk, or in the second row of blocks, of dv.
template <class T>
__global__ void add_heads_kernel(SplitGradient<T> dk, SplitGradient<T> dv, int splits, int heads, int keys) {
  simt::wait_for_previous_kernel();
  const SplitGradient<T> gradient = blockIdx.y == 0 ? dk : dv;
  const int blocks = simt::divide_up(keys, 16), head = blockIdx.x / blocks, b = head / heads, h = head % heads;
  const int key = blockIdx.x % blocks * 16 + threadIdx.x / 16, column = threadIdx.x % 16 * 8;
  if (key >= keys || column >= gradient.width) return;
  Floats<8> sums{};
#pragma unroll 4
  for (int split = 0; split < splits; ++split) {
    const auto part = Vector<T, 8>::load(&gradient.parts(b, h * splits + split, key, column));
    sums = each_element([](float sum, float term) { return sum + term; }, sums, part.unpack());
  }
  Vector<T, 8>::pack(sums).store(&gradient.whole(b, h, key, column));
}

}  // namespace tierdnn::tier2::attention::sm90
