/// @file
/// A pipeline's multiplier in which each thread keeps 8 x 8 sums. The block's threads form 16 rows of 8.
#pragma once

#include "tier2_optimized_cuda/convolution/shared/pipeline.cuh"

namespace tierdnn::tier2 {

/// `Arithmetic` has a 4-byte `Word`, `multiply_add(a, b, sum)` and `store(loader, row offset, column, sum)`.
template <class Arithmetic>
struct RegisterTile {
  using Word = typename Arithmetic::Word;
  static constexpr double cycles_per_step = Arithmetic::cycles_per_step;

  /// Which line is the i-th of a thread's eight. Either way, neighbouring threads read different banks.
  template <bool DepthInnermost, int Threads>
  __device__ static int line(int thread, int i) {
    return DepthInnermost ? i * Threads + thread : (i / 4 * Threads + thread) * 4 + i % 4;
  }

  /// Eight lines by four depths, in eight vectors.
  template <int Threads, class Tile>
  __device__ static void load(Word (&values)[8][4], Tile& tile, int thread, int k) {
    using Four = std::conditional_t<std::is_same_v<Word, float>, float4, int4>;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if constexpr (Tile::depth_innermost) {
        const Four v = *reinterpret_cast<const Four*>(tile.at(line<true, Threads>(thread, i), k));
        values[i][0] = v.x, values[i][1] = v.y, values[i][2] = v.z, values[i][3] = v.w;
      } else {
        const int first = i % 2 * 4, j = i / 2;
        const Four v = *reinterpret_cast<const Four*>(tile.at(line<false, Threads>(thread, first), k + j));
        values[first][j] = v.x, values[first + 1][j] = v.y, values[first + 2][j] = v.z, values[first + 3][j] = v.w;
      }
    }
  }

  // [multiplier]
  template <class TileA, class TileB>
  __device__ void multiply(TileA& tile_a, TileB& tile_b) {
#pragma unroll 2
    for (int k = 0; k < pipeline::step_depth<Word>; k += 4) {
      Word a[8][4], b[8][4];
      load<16>(a, tile_a, row_thread(), k);
      load<8>(b, tile_b, column_thread(), k);
#pragma unroll
      for (int step = 0; step < 4; ++step) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          for (int j = 0; j < 8; ++j) sums[i][j] = Arithmetic::multiply_add(a[i][step], b[j][step], sums[i][j]);
        }
      }
    }
  }
  // [multiplier]

  template <class Loader>
  __device__ void store(const Loader& loader) {
    constexpr bool depth_innermost = decltype(Loader::Stage::a)::depth_innermost;
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const std::int64_t row = loader.row_offset(line<depth_innermost, 16>(row_thread(), i));
      if (row < 0) continue;
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const int column = loader.first_column + line<depth_innermost, 8>(column_thread(), j);
        if (column < loader.to.columns) Arithmetic::store(loader, row, column, sums[i][j]);
      }
    }
  }

  /// A warp is 8 rows of 4 threads, the squarest shape, so it reads the fewest different vectors.
  __device__ static int row_thread() { return threadIdx.x / 64 * 8 + threadIdx.x % 8; }
  __device__ static int column_thread() { return threadIdx.x / 8 % 8; }

  Word sums[8][8];
};

}  // namespace tierdnn::tier2
