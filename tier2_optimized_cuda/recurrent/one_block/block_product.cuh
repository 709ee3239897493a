/// @file
/// A whole matrix and sixteen vectors in one block's shared memory, and each warp's part of their product.
///
/// As in the persistent rung, a lane takes pieces of 16 adjacent bytes, wherever `mma` believes them to lie.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/recurrent/cluster/register_tile.cuh"
#include "tier2_optimized_cuda/recurrent/one_block/tiling.hpp"
#include "tier2_optimized_cuda/recurrent/persistent/thread_units.cuh"

namespace tierdnn::tier2::recurrent {

/// The vectors have two copies, for even and odd rounds, so one barrier before each product is enough.
template <class T, int Tiles>
class BlockProduct {
 public:
  /// Copies rows j, H + j, ... of M for each of the warp's units j. Its shared memory follows the first
  /// `bytes_taken`. All threads must call it.
  __device__ BlockProduct(const BlockTiling& tiling, Table<const T> M, int H, int bytes_taken = 0)
      : chunks_(tiling.chunks),
        matrix_(simt::dynamic_shared<uint4>() + bytes_taken / sizeof(uint4) +
                warp_index() * chunks_ * Tiles * simt::warp_size + lane_),
        vectors_(simt::dynamic_shared<uint4>() + (bytes_taken + tiling.matrix_bytes()) / sizeof(uint4)) {
    const int j = warp_index() * warp_units + lane_ / 4;
#pragma unroll 4
    for (int i = 0; i < chunks_ * Tiles; ++i) {
      const int column = (i / Tiles * 4 + lane_ % 4) * per_piece<T>;
      const uint4 piece = *reinterpret_cast<const uint4*>(&M(i % Tiles * H + j, column < M.columns ? column : 0));
      matrix_[i * simt::warp_size] = column < M.columns ? piece_for_tensor_cores<T>(piece) : uint4{};
    }
    const int pieces = 2 * tiling.vector_bytes() / sizeof(uint4);
    for (int i = threadIdx.x; i < pieces; i += blockDim.x) vectors_[i] = {};  // Their padding must read as 0.
    __syncthreads();
  }

  /// Sets numbers k and k + 1 of the lane's sequence in the first or the second `half` of the sixteen.
  __device__ void put(int round, int half, int k, UnitPair<T> numbers) const {
    for (T& number : numbers.units) number = for_tensor_cores(number);
    T* place = reinterpret_cast<T*>(eight_vectors(round, half)) + vector_index<T>(lane_ / 4, k);
    *reinterpret_cast<UnitPair<T>*>(place) = numbers;
  }

  /// Starts copying the vectors from up to sixteen `rows` of 16-bit numbers. All threads must call it.
  __device__ void fetch(int round, Table<const T> rows) const {
    for (int i = threadIdx.x; i < 2 * chunks_ * simt::warp_size; i += blockDim.x) {
      const int half = i / simt::warp_size % 2, chunk = i / simt::warp_size / 2;
      const int row = 8 * half + lane_ / 4, column = (4 * chunk + lane_ % 4) * per_piece<T>;
      if (row < rows.rows && column < rows.columns)
        simt::copy_async_16(eight_vectors(round, half) + chunk * simt::warp_size + lane_, &rows(row, column));
    }
    simt::commit_copies();
  }

  // [product]
  /// The lane's sums as [half][unit][tile].
  __device__ Both<Both<Gates<float>>> multiply(int round) const {
    constexpr int chains = Tiles == 1 ? 2 : 1;  // With a single one, each `mma` would wait for the one before.
    float sums[Tiles][chains][4] = {};
#pragma unroll 2
    for (int chunk = 0; chunk < chunks_; ++chunk) {
      const int piece = chunk * simt::warp_size + lane_;
      const uint4 low = eight_vectors(round, 0)[piece], high = eight_vectors(round, 1)[piece];
      for (int tile = 0; tile < Tiles; ++tile) {
        const uint4 weights = matrix_[(chunk * Tiles + tile) * simt::warp_size];
        simt::mma<T>(sums[tile][0], {low.x, high.x, low.y, high.y}, weights.x, weights.y);
        simt::mma<T>(sums[tile][chains - 1], {low.z, high.z, low.w, high.w}, weights.z, weights.w);
      }
    }
    Both<Both<Gates<float>>> totals{};
    for (int tile = 0; tile < Tiles; ++tile) {
      for (int i = 0; i < 4; ++i)
        totals[i / 2][i % 2][tile] = sums[tile][0][i] + (chains > 1 ? sums[0][chains - 1][i] : 0);
    }
    return totals;
  }
  // [product]

 private:
  __device__ uint4* eight_vectors(int round, int half) const {
    return vectors_ + (round % 2 * 2 + half) * chunks_ * simt::warp_size;
  }

  const int lane_ = threadIdx.x % simt::warp_size, chunks_;
  uint4* const matrix_;  ///< The lane's own pieces, of [warp][chunk][tile][lane].
  uint4* const vectors_;
};

}  // namespace tierdnn::tier2::recurrent
