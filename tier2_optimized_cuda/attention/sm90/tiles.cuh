/// @file
/// Tiles of 16-bit numbers in shared memory, their way in and out by TMA, and their products.
#pragma once

#include "api/contract/attention_views.hpp"
#include "simt/hopper.cuh"
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2::attention::sm90 {

using namespace simt::hopper;

/// Where a tile starts in a tensor of batch x heads x tokens x width.
struct Corner {
  int b, h, token, column = 0;
};

/// Describes such a tensor to TMA, for boxes of `tokens` x 64. An axis of size 1 repeats to fill `shape`.
template <class T>
CUtensorMap map_of(const Tensor& tensor, const Shape& shape, int tokens) {
  using Size = std::uint64_t;
  const HeadView<T> view(tensor);
  return map_boxes({simt::element_of<T>,
                    tensor.data,
                    {Size(shape[3]), Size(shape[2]), Size(shape[1]), Size(shape[0])},
                    {view.stride_token * sizeof(T), view.stride_h * sizeof(T), view.stride_b * sizeof(T)}},
                   tokens, 1);
}

template <class T>
CUtensorMap map_of(const Tensor& tensor, int tokens) {
  return map_of<T>(tensor, tensor.shape, tokens);
}

// [tile]
/// TMA and wgmma want swizzled rows of 128 bytes, so a wide tile is cut into blocks of 64 columns.
template <int Rows, int Columns>
struct Tile {
  /// For wgmma, 16 of the depth at a time: the rows from `first` on, with the depth along them,
  __device__ std::uint64_t rows(int first, int slice) const {
    return operand<false>(blocks[0][first], 0) + (slice / 4 * sizeof blocks[0] + slice % 4 * 32) / 16;
  }
  /// or the columns from `first` on, with the depth down them.
  __device__ std::uint64_t columns(int first, int slice) const {
    return operand<true, Rows>(blocks[first / 64], slice);
  }

  /// Eight columns start here.
  __device__ void* at(int row, int column) { return &blocks[column / 64][row][column % 64 * 2 ^ row % 8 * 16]; }

  /// One thread starts the copy. What lies past the tensor's edges arrives as zeros.
  __device__ void load(const CUtensorMap& map, Corner from, Barrier& landed) {
    for (int c = 0; c < Columns; c += 64)
      load_box(blocks[c / 64], map, landed, from.column + c, from.token, from.h, from.b);
  }

  /// One warp's work.
  __device__ void clear_from(int row) {
    for (auto& block : blocks) {
      auto* const vectors = reinterpret_cast<uint4*>(block);
      for (int i = row * 8 + threadIdx.x % 32; i < Rows * 8; i += 32) vectors[i] = {};
    }
  }

  char blocks[Columns / 64][Rows][row_bytes];
};
// [tile]

// [products]
/// Starts acc = a b^T, for the 64 rows of a from `first` on.
template <class T, int RowsOfA, int RowsOfB, int Depth>
__device__ __forceinline__ void start_product(float (&acc)[RowsOfB / 2], const Tile<RowsOfA, Depth>& a, int first,
                                              const Tile<RowsOfB, Depth>& b) {
  begin_wgmmas();
#pragma unroll
  for (int slice = 0; slice < Depth / 16; ++slice)
    wgmma<T, false, false>(acc, a.rows(first, slice), b.rows(0, slice), slice > 0);
  commit_wgmmas();
}

/// Starts acc += a b, or with no `add` acc = a b, for an a that is in registers.
template <class T, int Depth, int Columns>
__device__ __forceinline__ void start_product(float (&acc)[Columns / 2], unsigned (&a)[Depth / 16][4],
                                              const Tile<Depth, Columns>& b, bool add) {
  begin_wgmmas();
#pragma unroll
  for (int slice = 0; slice < Depth / 16; ++slice) wgmma<T, true>(acc, a[slice], b.columns(0, slice), add || slice > 0);
  commit_wgmmas();
}

/// Rounds accumulators to T. Each 16 columns of them then are a fragment of the next product's a, as they stand.
template <class T, int Slices>
__device__ __forceinline__ void to_fragments(unsigned (&fragments)[Slices][4], const float* acc) {
#pragma unroll
  for (int i = 0; i < 4 * Slices; ++i)
    fragments[i / 4][i % 4] = Vector<T, 2>::pack(Floats<2>{acc[2 * i], acc[2 * i + 1]}).words;
  pin(fragments);
}
// [products]

/// A warp writes its 16 rows to a tile, from `row` on, where TMA and wgmma may then read them.
template <int Rows, int Columns>
__device__ __forceinline__ void write_rows(Tile<Rows, Columns>& tile, int row,
                                           const unsigned (&fragments)[Columns / 16][4]) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int slice = 0; slice < Columns / 16; ++slice)
    store_matrices(tile.at(row + lane % 16, 16 * slice + lane / 16 * 8), fragments[slice]);
  fence_for_engines();
  __syncwarp();
}

/// The same, and they go on to a tensor whose map has boxes of 16 tokens. Lane 0 must later wait for the stores.
template <int Rows, int Columns>
__device__ __forceinline__ void store_rows(Tile<Rows, Columns>& tile, int row,
                                           const unsigned (&fragments)[Columns / 16][4], const CUtensorMap& map,
                                           Corner to) {
  write_rows(tile, row, fragments);
  if (threadIdx.x % 32 > 0) return;
  for (int c = 0; c < Columns; c += 64) store_box(tile.blocks[c / 64][row], map, to.column + c, to.token, to.h, to.b);
  commit_stores();
}

}  // namespace tierdnn::tier2::attention::sm90
