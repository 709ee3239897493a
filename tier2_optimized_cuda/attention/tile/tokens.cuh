/// @file
/// Moving tiles of tokens between attention's tensors and shared memory.
///
/// Rows of aligned 16-byte vectors move quickly. Any other layout moves an element at a time, so no kernel declines it.
#pragma once

#include "device_math/attention.cuh"
#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/common/alignment.hpp"

namespace tierdnn::tier2::attention {

using math::TokenRange;

/// A tensor of float, half or bfloat16. The type is a value, so that it need not multiply the kernels.
struct Tokens {
  Tokens(const Tensor& tensor) : view(tensor), type(tensor.type), width(tensor.shape[3]) {
    const std::int64_t steps = width | view.stride_b | view.stride_h | view.stride_token;
    has_vectors = view.stride_c == 1 && is_aligned(tensor.data, 16) && steps * size_of(type) % 16 == 0;
  }

  template <class T>
  __device__ T* as() const {
    return reinterpret_cast<T*>(view.data);
  }
  __device__ float load(std::int64_t offset) const {
    if (type == CUDNN_DATA_FLOAT) return as<float>()[offset];
    return type == CUDNN_DATA_HALF ? widen(as<Half>()[offset]) : widen(as<BFloat16>()[offset]);
  }
  __device__ void store(std::int64_t offset, float value) const {
    if (type == CUDNN_DATA_FLOAT) as<float>()[offset] = value;
    if (type == CUDNN_DATA_HALF) as<Half>()[offset] = narrow<Half>(value);
    if (type == CUDNN_DATA_BFLOAT16) as<BFloat16>()[offset] = narrow<BFloat16>(value);
  }
  /// A tile's cells are of the tensor's type, or float.
  template <class Cell>
  __device__ bool moves_in_vectors() const {
    return has_vectors && (sizeof(Cell) == 2 || type == CUDNN_DATA_FLOAT);
  }

  HeadView<std::byte> view;  ///< Its offsets count elements.
  cudnnDataType_t type;
  int width;
  bool has_vectors;
};

// [tile]
/// Rows in shared memory. They are padded to a multiple of 64 columns, and 16 spare bytes end each. So eight rows in
/// turn start in different banks.
template <class Cell>
struct SharedRows {
  static constexpr int vector = 16 / sizeof(Cell);
  static constexpr std::size_t bytes(int rows, int columns) { return sizeof(Cell) * rows * (columns + vector); }

  __device__ int pitch() const { return columns + vector; }
  __device__ Cell* row(int r) const { return cells + r * pitch(); }
  __device__ SharedRows from_row(int r) const { return {row(r), columns}; }
  __device__ SharedRows from_column(int c) const { return {cells + c, columns}; }

  Cell* cells;
  int columns;
};
// [tile]

/// Which tokens and columns of a head a tile holds.
struct TilePlace {
  int b, h, first_token, first_column = 0;
};

// [load]
/// `Threads` neighbouring threads start loading `Rows` rows. Row r begins at `offset_of(r)`.
/// Those outside `wanted` and columns past the width become zeros, unread: 0 times a stray NaN would be NaN.
template <int Rows, int Threads, class Cell, class OffsetOf>
__device__ void load_rows(SharedRows<Cell> tile, const Tokens& from, int first_column, TokenRange wanted,
                          const OffsetOf& offset_of) {
  constexpr int vector = SharedRows<Cell>::vector, rows_at_once = Threads / 8;
  const int rank = threadIdx.x % Threads, width = from.width - first_column;
  if (from.moves_in_vectors<Cell>()) {
#pragma unroll 1
    for (int c = rank % 8 * vector; c < tile.columns; c += 8 * vector) {
#pragma unroll
      for (int step = 0; step < Rows / rows_at_once; ++step) {
        const int r = step * rows_at_once + rank / 8;
        simt::copy_async_16(tile.row(r) + c, from.as<Cell>() + offset_of(r) + first_column + c,
                            wanted.contains(r) && c < width);
      }
    }
    return;
  }
#pragma unroll 1
  for (int r = rank / 8; r < Rows; r += rows_at_once) {
#pragma unroll 1
    for (int c = rank % 8; c < tile.columns; c += 8) {
      const bool exists = wanted.contains(r) && c < width;
      tile.row(r)[c] = narrow<Cell>(exists ? from.load(offset_of(r) + (first_column + c) * from.view.stride_c) : 0.0F);
    }
  }
}
// [load]

/// The same for consecutive tokens of one head.
template <int Rows, int Threads, class Cell>
__device__ void load_tokens(SharedRows<Cell> tile, const Tokens& from, TilePlace at, TokenRange wanted) {
  const std::int64_t start = from.view.offset(at.b, at.h, at.first_token);
  load_rows<Rows, Threads>(tile, from, at.first_column, {wanted.first - at.first_token, wanted.end - at.first_token},
                           [&](int r) { return start + r * from.view.stride_token; });
}

/// For a warp that loads many small tiles of one head, where finding the addresses would take longer than the copies.
/// It does that once, for rows that fill the tile exactly.
template <class Cell, int Width>
class WholeRows {
 public:
  __device__ static bool suit(const Tokens& from) { return from.moves_in_vectors<Cell>() && from.width == Width; }

  __device__ WholeRows(const Tokens& from, int b, int h)
      : own_(from.as<Cell>() + from.view.offset(b, h, own_row()) + own_column()), stride_(from.view.stride_token) {}

  template <int Rows>
  __device__ void load(Cell* tile, int first_token) const {
    const Cell* from = own_ + first_token * stride_;
    Cell* to = SharedRows<Cell>{tile, Width}.row(own_row()) + own_column();
#pragma unroll
    for (int r = 0; r < Rows; r += simt::warp_size / lanes)
      simt::copy_async_16(to + r * (Width + vector), from + r * stride_);
  }

 private:
  static constexpr int vector = SharedRows<Cell>::vector, lanes = Width / vector;
  __device__ static int own_row() { return static_cast<int>(threadIdx.x % simt::warp_size / lanes); }
  __device__ static int own_column() { return static_cast<int>(threadIdx.x % lanes * vector); }

  const Cell* own_;
  std::int64_t stride_;
};

/// Waits until all that the block's threads have started loading is there.
__device__ inline void finish_loading() {
  simt::commit_copies();
  simt::wait_for_copies<0>();
  __syncthreads();
}

/// A warp stores the first `Columns` columns of its 16 rows, as far as the tensor's width and its `tokens` go.
template <int Columns, class Cell>
__device__ void store_tokens(const Tokens& to, TilePlace at, int tokens, SharedRows<Cell> tile) {
  const bool in_vectors = to.moves_in_vectors<Cell>();
  const int step = in_vectors ? SharedRows<Cell>::vector : 1;
  const std::int64_t start = to.view.offset(at.b, at.h, at.first_token, at.first_column);
#pragma unroll 1
  for (int i = threadIdx.x % simt::warp_size * step; i < 16 * Columns; i += simt::warp_size * step) {
    const int r = i / Columns, c = i % Columns;
    if (at.first_token + r >= tokens || at.first_column + c >= to.width) continue;
    const std::int64_t row = start + r * to.view.stride_token;
    if (in_vectors) {
      *reinterpret_cast<uint4*>(to.as<Cell>() + row + c) = *reinterpret_cast<const uint4*>(tile.row(r) + c);
    } else {
      to.store(row + c * to.view.stride_c, widen(tile.row(r)[c]));
    }
  }
}

}  // namespace tierdnn::tier2::attention
