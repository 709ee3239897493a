/// @file
/// Sixteen rows of a matrix that stay in a warp's registers, and their product with eight vectors in shared memory.
///
/// As in the persistent rung, a lane takes pieces of 16 adjacent bytes, wherever `mma` believes them to lie.
#pragma once

#include "api/contract/problems/recurrent_spaces.hpp"
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/recurrent/cluster/tiling.hpp"

namespace tierdnn::tier2::recurrent {

template <class T>
inline constexpr int per_piece = sizeof(uint4) / sizeof(T);

/// Where the vectors keep sequence's k-th number. They lie as [chunk][sequence][4 pieces], so that a warp loads a
/// chunk of all eight with one instruction.
template <class T>
constexpr int vector_index(int sequence, int k) {
  constexpr int per_chunk = 4 * per_piece<T>;
  return (k / per_chunk * cluster_sequences + sequence) * per_chunk + k % per_chunk;
}

/// A lane's sums are two adjacent rows of two adjacent sequences, and tiles of them are stored lane after lane.
constexpr int sum_index(int sequence, int row) { return row / 2 * 16 + sequence / 2 * 4 + row % 2 * 2 + sequence % 2; }

/// A number as `mma` should see it.
template <class T>
__device__ T for_tensor_cores(T value) {
  if constexpr (std::is_same_v<T, float>) return __uint_as_float(simt::round_to_tf32(__float_as_uint(value)));
  return value;
}

template <class T>
__device__ uint4 piece_for_tensor_cores(uint4 piece) {
  if constexpr (!std::is_same_v<T, float>) return piece;
  using simt::round_to_tf32;
  return {round_to_tf32(piece.x), round_to_tf32(piece.y), round_to_tf32(piece.z), round_to_tf32(piece.w)};
}

// [tile]
template <class T, int MostChunks>
class RegisterTile {
 public:
  /// `row_of` and `column_of` lead from the tile's rows and columns to M's, or to -1 where they count as zeros.
  /// There a lane loads M's first piece and drops it. With a branch, each load would wait for the one before.
  template <class RowOf, class ColumnOf>
  __device__ RegisterTile(Table<const T> M, int chunks, const RowOf& row_of, const ColumnOf& column_of)
      : chunks_(chunks) {
    const int lane = threadIdx.x % simt::warp_size;
    const int rows[] = {row_of(lane / 4 * 2), row_of(lane / 4 * 2 + 1)};
#pragma unroll
    for (int chunk = 0; chunk < MostChunks; ++chunk) {
      const int column = column_of((4 * chunk + lane % 4) * per_piece<T>);
      for (int odd = 0; odd < 2; ++odd) {
        const unsigned mask = chunk < chunks && rows[odd] >= 0 && column >= 0 ? ~0U : 0;
        const uint4 piece = *reinterpret_cast<const uint4*>(M.data + ((rows[odd] * M.columns + column) & mask));
        const unsigned words[] = {piece.x & mask, piece.y & mask, piece.z & mask, piece.w & mask};
        for (int i = 0; i < 4; ++i) {
          fragments_[chunk][i / 2][i % 2 * 2 + odd] = sizeof(T) == 4 ? simt::round_to_tf32(words[i]) : words[i];
        }
      }
    }
  }

  /// Registers cannot be indexed at run time, so the loop is compiled once for each depth. This finds the tile's.
  template <int Chunks = MostChunks>
  __device__ uint4 times(const uint4* vectors, int sequences) const {
    if constexpr (Chunks > 2) {
      if (chunks_ < Chunks) return times<Chunks - 2>(vectors, sequences);
    }
    const int lane = threadIdx.x % simt::warp_size;
    float sums[4][4] = {};  // Four chains, so that no `mma` waits for the one before.
#pragma unroll
    for (int chunk = 0; chunk < Chunks; ++chunk) {
      const uint4 piece = lane / 4 < sequences ? vectors[chunk * simt::warp_size + lane] : uint4{};
      simt::mma<T>(sums[chunk % 2 * 2], fragments_[chunk][0], piece.x, piece.y);
      simt::mma<T>(sums[chunk % 2 * 2 + 1], fragments_[chunk][1], piece.z, piece.w);
    }
    const auto total = [&](int i) { return __float_as_uint((sums[0][i] + sums[1][i]) + (sums[2][i] + sums[3][i])); };
    return {total(0), total(1), total(2), total(3)};
  }

 private:
  unsigned fragments_[MostChunks][2][4];
  int chunks_;
};
// [tile]

}  // namespace tierdnn::tier2::recurrent
