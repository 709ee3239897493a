/// @file
/// Which 8 x 8 entries of a block's tile belong to a thread, and how it reads their operands in vectors.
#pragma once

#include "tier2_optimized_cuda/gemm/tile/output.cuh"
#include "tier2_optimized_cuda/gemm/tile/stage.cuh"

namespace tierdnn::tier2::gemm {

template <class Stage>
class ThreadTile {
  using T = typename Stage::Element;
  static constexpr int threads_n = Stage::tile_n / 8;

 public:
  /// A warp is 8 x 4 threads, the squarest shape, so it reads the fewest different vectors.
  __device__ ThreadTile()
      : thread_m_(threadIdx.x / (8 * threads_n) * 8 + threadIdx.x % 8), thread_n_(threadIdx.x / 8 % threads_n) {}

  __device__ void read_a(T (&values)[8][4], Stage& stage, int k) const { read(values, stage.a, thread_m_, k); }
  __device__ void read_b(T (&values)[8][4], Stage& stage, int k) const { read(values, stage.b, thread_n_, k); }

  template <class Accumulator, class Loader>
  __device__ void store(const Accumulator (&acc)[8][8], const Loader& loader) const {
    if constexpr (std::is_same_v<Accumulator, float>) {
      float total = 0;  // It is NaN if any accumulator is.
#pragma unroll
      for (int i = 0; i < 64; ++i) total += acc[i / 8][i % 8];
      loader.output.epilogue.watch(total);
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      const std::int64_t row = loader.row_offset(place<decltype(Stage::a)>(thread_m_, i));
      if (row < 0) continue;
#pragma unroll
      for (int j = 0; j < 8; ++j) {
        const int n = loader.n0 + place<decltype(Stage::b)>(thread_n_, j);
        if (n < loader.output.N) loader.output.store(row, n, acc[i][j]);
      }
    }
  }

 private:
  // [read]
  /// The i-th of a thread's eight rows or columns. They are spread out so that neighbouring threads read neighbouring
  /// vectors, which lie in different banks: one by one if a vector runs along K, and otherwise in two runs of four.
  template <class Tile>
  __device__ static int place(int thread, int i) {
    constexpr int count = Tile::size / 8;
    return Tile::k_major ? i * count + thread : (i / 4 * count + thread) * 4 + i % 4;
  }

  template <class Tile>
  __device__ static void read(T (&values)[8][4], Tile& tile, int thread, int k) {
#pragma unroll
    for (int v = 0; v < 8; ++v) {
      const int i = Tile::k_major ? v : v % 2 * 4, j = Tile::k_major ? 0 : v / 2;  // Where vector v starts.
      const auto four = Vector<T, 4>::load(tile.at(place<Tile>(thread, i), k + j)).template unpack<T>();
#pragma unroll
      for (int e = 0; e < 4; ++e) (Tile::k_major ? values[i][e] : values[i + e][j]) = four[e];
    }
  }
  // [read]

  int thread_m_, thread_n_;
};

}  // namespace tierdnn::tier2::gemm
