/// @file
/// A block's rows of a matrix, kept in shared memory, and their product with vectors that other blocks publish.
///
/// A dot product's terms may come in any order, if both factors agree on it. So a lane simply takes a piece of 16
/// adjacent bytes, wherever `mma` believes them to lie, and the vectors go from L2 straight to the tensor cores.
#pragma once

#include "tier2_optimized_cuda/recurrent/cluster/register_tile.cuh"
#include "tier2_optimized_cuda/recurrent/persistent/flag_in_data.cuh"

namespace tierdnn::tier2::recurrent {

/// The block has up to `MaxTiles` tiles of 16 rows.
template <class T, int MaxTiles>
class ResidentMatrix {
 public:
  __device__ ResidentMatrix(const PersistentTiling& tiling, Table<const T> M, int H, Series<T> vectors)
      : tiling_(tiling),
        vectors_(reinterpret_cast<const uint4*>(vectors.data)),
        pieces_per_row_(M.columns / numbers_per_piece),
        pieces_per_step_(vectors.N * pieces_per_row_),
        is_few_(vectors.N <= few_sequences) {
    // The product's columns 2q and 2q + 1 stand for sequences q and q + 4, which suits store_accumulators().
    // Sequences past the batch's end repeat its last one, and nobody reads their sums.
    const int column = lane_ / 4, sequence_tile = warp_ / tiling.k_slices;
    for (int half = 0; half < 2; ++half) {
      const int n = blockIdx.y * tiling.sequences + 16 * sequence_tile + 8 * half + column % 2 * 4 + column / 2;
      rows_[half] = min(n, vectors.N - 1) * pieces_per_row_;
    }
    load(M, H);
  }

  /// Multiplies by the vectors in one slot, once they have arrived if they are `published`. All threads must call it.
  __device__ void multiply(int slot, bool published) const {
    if (warp_ < tiling_.product_warps()) multiply_from<1>(slot, published);
    __syncthreads();  // Every slice's sums are there.
  }

  /// The product's entries for the thread's own units. A barrier must come between this and the next multiply().
  template <int MostRows>
  __device__ Both<Gates<float>> products_for(const ThreadUnits& own) const {
    const int per_slice = tiles_ * 4 * 32, group = own.sequence / 8;
    const float2* first = sums_ + group / 2 * tiling_.k_slices * per_slice + group % 2 * 32 + lane_;
    Both<Gates<float>> total{};
#pragma unroll 4
    for (int slice = 0; slice < tiling_.k_slices; ++slice) {
      for (int row = 0; row < MostRows; ++row) {
        const int octet = (min(row, tiling_.rows_per_unit - 1) * tiling_.units + own.unit) >> 3;
        const float2 part = first[slice * per_slice + octet * 2 * 32];
        total[0][row] += part.x;
        total[1][row] += part.y;
      }
    }
    return total;
  }

 private:
  static constexpr int numbers_per_piece = sizeof(uint4) / sizeof(T);

  /// A lane's, of two sequences that are 8 apart. A batch of up to 8 has only one, and so room for twice the chunks.
  template <int Halves>
  using Pieces = uint4[2 * chunks_in_flight / Halves][Halves];

  __device__ static uint4 rounded(uint4 piece) { return piece_for_tensor_cores<T>(piece); }

  /// Copies rows j, H + j, ... of M for each of the block's units j, in the order in which `mma` wants them.
  /// A tile's rows r and r + 8 are those of two adjacent units, so that one lane gets the sums of both.
  __device__ void load(Table<const T> M, int H) const {
#pragma unroll 2
    for (int i = warp_; i < tiling_.chunks * tiles_; i += blockDim.x / simt::warp_size) {
      const int own_row = i % tiles_ * 16 + lane_ / 4 * 2, piece = i / tiles_ * 4 + lane_ % 4;
      const int j = blockIdx.x * tiling_.units + own_row % tiling_.units, row = own_row / tiling_.units * H + j;
      uint4 even{}, odd{};
      if (j < H && row < M.rows && piece < pieces_per_row_) {
        even = rounded(__ldg(reinterpret_cast<const uint4*>(&M(row, 0)) + piece));
        odd = rounded(__ldg(reinterpret_cast<const uint4*>(&M(row + 1, 0)) + piece));
      }
      matrix_[2 * i * 32 + lane_] = {even.x, odd.x, even.y, odd.y};
      matrix_[(2 * i + 1) * 32 + lane_] = {even.z, odd.z, even.w, odd.w};
    }
    __syncthreads();
  }

  // [poll]
  /// Loads the chunks from `first` on. Then it asks again for the pieces with sentinels, until there are none.
  template <int Chunks, int Halves>
  __device__ void poll(uint4 (&pieces)[Chunks][Halves], int slot, int first, bool published) const {
    const int piece = 4 * first + lane_ % 4, end = min(4 * end_chunk_, pieces_per_row_);
    const uint4* from[Halves];
    for (int half = 0; half < Halves; ++half) {
      from[half] = vectors_ + (slot * pieces_per_step_ + rows_[half] + piece);
      for (int i = 0; i < Chunks; ++i) {
        pieces[i][half] = piece + 4 * i < end ? simt::load_coherent(from[half] + 4 * i) : uint4{};
      }
    }

    for (int tries = 0; published; ++tries) {
      bool any = false;
      for (const auto& chunk : pieces) any |= has_sentinel(chunk[0]) || has_sentinel(chunk[Halves - 1]);
      if (!__any_sync(simt::all_lanes, any)) break;
      if (tries == 1 << 24) simt::give_up();
      for (int i = 0; i < Chunks; ++i) {
        for (int half = 0; half < Halves; ++half) {
          if (has_sentinel(pieces[i][half])) pieces[i][half] = simt::load_coherent(from[half] + 4 * i);
        }
      }
    }
  }
  // [poll]

  /// Accumulators live in registers, so the loop is compiled once for each count of tiles. This finds the block's.
  template <int Tiles>
  __device__ void multiply_from(int slot, bool published) const {
    if constexpr (Tiles <= most_tiles_for_few) {
      if (tiles_ == Tiles && is_few_) return multiply_tiles<Tiles, 1>(slot, published);
    }
    if (tiles_ == Tiles) return multiply_tiles<Tiles, 2>(slot, published);
    if constexpr (Tiles < MaxTiles) multiply_from<Tiles + 1>(slot, published);
  }

  // [multiply]
  template <int Tiles, int Halves>
  __device__ void multiply_tiles(int slot, bool published) const {
    constexpr int at_once = std::extent_v<Pieces<Halves>>;
    float accumulators[Tiles][2][4] = {};
    for (int first = first_chunk_; first < end_chunk_; first += at_once) {
      Pieces<Halves> pieces;
      poll(pieces, slot, first, published);
#pragma unroll
      for (int i = 0; i < at_once; ++i) {
        if (i > 0 && first + i >= end_chunk_) break;
        const uint4 h[2] = {rounded(pieces[i][0]), rounded(pieces[i][Halves - 1])};
        for (int tile = 0; tile < Tiles; ++tile) {
          const uint4* weights = &matrix_[((first + i) * Tiles + tile) * 2 * 32 + lane_];
          const uint4 a = weights[0], b = weights[32];
          for (int half = 0; half < Halves; ++half) {
            simt::mma<T>(accumulators[tile][half], {a.x, a.y, a.z, a.w}, h[half].x, h[half].y);
            simt::mma<T>(accumulators[tile][half], {b.x, b.y, b.z, b.w}, h[half].z, h[half].w);
          }
        }
      }
    }
    store_accumulators(accumulators);
  }
  // [multiply]

  /// Leaves the sums in squares of 8 sequences by 8 rows, as the gates' warps read them. No two lanes meet in a bank.
  template <int Tiles>
  __device__ void store_accumulators(const float (&accumulators)[Tiles][2][4]) const {
    float2* first = sums_ + (warp_ * Tiles * 2 + lane_ / 16) * 2 * 32 + lane_ % 4 * 4 + lane_ / 4 % 4;
    for (int tile = 0; tile < Tiles; ++tile) {
      for (int half = 0; half < 2; ++half) {
        const float* own = accumulators[tile][half];
        first[(4 * tile + half) * 32] = {own[0], own[2]};
        first[(4 * tile + half) * 32 + 16] = {own[1], own[3]};
      }
    }
  }

  const PersistentTiling tiling_;
  const uint4* const vectors_;
  const int pieces_per_row_, pieces_per_step_;
  const bool is_few_;
  const int tiles_ = tiling_.tiles(), lane_ = threadIdx.x % simt::warp_size, warp_ = warp_index();
  const int first_chunk_ = warp_ % tiling_.k_slices * tiling_.chunks / tiling_.k_slices;
  const int end_chunk_ = (warp_ % tiling_.k_slices + 1) * tiling_.chunks / tiling_.k_slices;
  uint4* const matrix_ = simt::dynamic_shared<uint4>();  ///< [chunk][tile][mma][lane]
  /// [tile of sequences][slice][octet of rows][sequence][pair of rows]
  float2* const sums_ = reinterpret_cast<float2*>(matrix_ + tiling_.chunks * tiles_ * 2 * 32);
  int rows_[2];  ///< Where the lane's two sequences begin within a step, in pieces.
};

}  // namespace tierdnn::tier2::recurrent
