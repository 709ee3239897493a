/// @file
/// A block's rows of a matrix, kept in shared memory, and their product with vectors that other blocks post.
///
/// A dot product's terms may come in any order, if both factors agree on it. So a lane simply takes 16 adjacent bytes
/// of a row, wherever `mma` believes them to lie, and the vectors go from L2 to the tensor cores with no stop between.
#pragma once

#include "api/math/recurrent_cell.cuh"
#include "simt/async_copy.cuh"
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/recurrent/persistent/mailbox.cuh"
#include "tier2_optimized_cuda/recurrent/persistent/tiling.hpp"

namespace tierdnn::tier2::recurrent {

template <class T>
class ResidentMatrix {
 public:
  /// Loads rows j, H + j, ... of M for each of the block's units j, in the order in which the lanes will read them.
  __device__ ResidentMatrix(const Tiling& tiling, Table<const T> M, int H)
      : tiling_(tiling), pieces_per_row_(M.columns / numbers_per_piece) {
    for (int tile = 0; tile < tiling.tiles(); ++tile) {
      const int own_row = 8 * tile + lane_ / 4;
      const int j = blockIdx.x * tiling.units + own_row % tiling.units;
      const auto* row = reinterpret_cast<const uint4*>(&M(own_row / tiling.units * H + min(j, H - 1), 0));
      for (int chunk = warp_; chunk < tiling.chunks; chunk += warps) {
        const int piece = 4 * chunk + lane_ % 4;
        const bool inside = piece < pieces_per_row_;
        simt::copy_async_16(&matrix_[(chunk * tiling.tiles() + tile) * 32 + lane_], row + (inside ? piece : 0), inside);
      }
    }
    simt::commit_copies();
    simt::wait_for_copies<0>();
    __syncthreads();
    if constexpr (std::is_same_v<T, float>) {
      for (int i = threadIdx.x; i < tiling.chunks * tiling.tiles() * 32; i += threads) matrix_[i] = rounded(matrix_[i]);
      __syncthreads();
    }
  }

  /// Multiplies by the block's rows of `vectors`, once they have arrived if they are `posted`. All threads must call
  /// it.
  template <int... PossibleTiles>
  __device__ void multiply(Table<T> vectors, bool posted) const {
    ((tiling_.tiles() == PossibleTiles ? multiply_tiles<PossibleTiles>(vectors, posted) : void()), ...);
    __syncthreads();  // Every warp's sums are there.
  }

  /// One entry of the product, counted within the block. A barrier must come between this and the next multiply().
  template <int MostRows>
  __device__ math::Gates<float> products(int sequence, int unit) const {
    math::Gates<float> total{};
    const float* sums = sums_ + sequence * tiling_.sums_pitch() + unit;
#pragma unroll
    for (int slice = 0; slice < warps; ++slice) {
      for (int g = 0; g < MostRows; ++g) {
        if (slice < tiling_.slices() && g < tiling_.rows_per_unit)
          total[g] += sums[slice * tiling_.sequences * tiling_.sums_pitch() + g * tiling_.units];
      }
    }
    return total;
  }

 private:
  static constexpr int numbers_per_piece = sizeof(uint4) / sizeof(T);
  static constexpr int chunks_in_flight = 8;

  /// A lane's pieces of two sequences' vectors, 8 apart.
  using Pieces = uint4[chunks_in_flight][2];

  __device__ static uint4 rounded(uint4 piece) {
    if constexpr (!std::is_same_v<T, float>) return piece;
    using simt::round_to_tf32;
    return {round_to_tf32(piece.x), round_to_tf32(piece.y), round_to_tf32(piece.z), round_to_tf32(piece.w)};
  }

  // [collect]
  /// Loads `count` chunks from `first` on. Then it asks again for the pieces with blanks, until there are none.
  __device__ void collect(Pieces& pieces, const uint4* const (&rows)[2], int first, int count, bool posted) const {
    const auto for_each_piece = [&](const auto& visit) {
#pragma unroll
      for (int i = 0; i < chunks_in_flight; ++i) {
        if (i == count) break;
        for (int half = 0; half < 2; ++half) visit(pieces[i][half], rows[half], 4 * (first + i) + lane_ % 4);
      }
    };
    for_each_piece([&](uint4& piece, const uint4* row, int k) {
      piece = k < pieces_per_row_ ? simt::load_coherent(row + k) : uint4{};
    });

    for (int tries = 0; posted; ++tries) {
      bool asked_again = false;
      for_each_piece([&](uint4& piece, const uint4* row, int k) {
        if (!has_blank<T>(piece)) return;
        piece = simt::load_coherent(row + k);
        asked_again = true;
      });
      if (!__any_sync(simt::all_lanes, asked_again)) break;
      if (tries == 1 << 24) simt::give_up();
    }
  }
  // [collect]

  // [multiply]
  template <int Tiles>
  __device__ void multiply_tiles(Table<T> vectors, bool posted) const {
    // Sequences past the batch's end repeat its last one, and nobody reads their sums.
    const auto row_of = [&](int sequence) {
      const int n = min(static_cast<int>(blockIdx.y) * tiling_.sequences + sequence, vectors.rows - 1);
      return reinterpret_cast<const uint4*>(&vectors(n, 0));
    };
    const uint4* const rows[2] = {row_of(sequence_), row_of(sequence_ + 8)};

    float sums[2][Tiles][4] = {};  // Two sets, so that an mma need not wait for the one before it.
    for (int first = first_chunk_; first < end_chunk_; first += chunks_in_flight) {
      const int count = end_chunk_ - first;
      Pieces pieces;
      collect(pieces, rows, first, count, posted);
#pragma unroll
      for (int i = 0; i < chunks_in_flight; ++i) {
        if (i == count) break;
        const uint4 low = rounded(pieces[i][0]), high = rounded(pieces[i][1]);
        for (int tile = 0; tile < Tiles; ++tile) {
          const uint4 weights = matrix_[((first + i) * Tiles + tile) * 32 + lane_];
          simt::mma<T>(sums[0][tile], {low.x, high.x, low.y, high.y}, weights.x, weights.y);
          simt::mma<T>(sums[1][tile], {low.z, high.z, low.w, high.w}, weights.z, weights.w);
        }
      }
    }

    for (int half = 0; half < 2; ++half) {
      float* row = sums_ + (slice_ * tiling_.sequences + sequence_ + 8 * half) * (8 * Tiles | 8) + lane_ % 4 * 2;
      for (int tile = 0; tile < Tiles; ++tile) {
        const float *even = &sums[0][tile][2 * half], *odd = &sums[1][tile][2 * half];
        *reinterpret_cast<float2*>(row + 8 * tile) = {even[0] + odd[0], even[1] + odd[1]};
      }
    }
  }
  // [multiply]

  const Tiling tiling_;
  const int pieces_per_row_;
  const int lane_ = threadIdx.x % simt::warp_size, warp_ = threadIdx.x / simt::warp_size;
  const int sequence_ = warp_ % tiling_.bands() * 16 + lane_ / 4, slice_ = warp_ / tiling_.bands();
  const int first_chunk_ = slice_ * tiling_.chunks / tiling_.slices();
  const int end_chunk_ = (slice_ + 1) * tiling_.chunks / tiling_.slices();
  uint4* const matrix_ = simt::dynamic_shared<uint4>();  // [chunk][tile][lane]
  float* const sums_ =
      simt::dynamic_shared<float>() + tiling_.matrix_bytes() / sizeof(float);  // [slice][sequence][row]
};

}  // namespace tierdnn::tier2::recurrent
