/// @file
/// A warp's way from its accumulators to C: through the epilogue, into shared memory, and from there by TMA.
///
/// A warp holds 16 rows of each 64. Of every 8 columns, a lane has two neighbours in row lane / 4, and then two in the
/// row 8 below. No warp waits for another.
#pragma once

#include "simt/cooperative.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tma_gemm.cuh"

namespace tierdnn::tier2::matmul {

/// What one TMA store takes: 16 swizzled rows, of 64 columns in 16 bits or 32 in float.
struct StagingBox {
  __device__ char* at(int row, int byte) { return &bytes[row][byte ^ row % 8 * 16]; }
  char bytes[16][row_bytes];
};

/// For one tile, of which the warp has `Parts` times 16 rows, from `m0` on. `T` is the operands' type.
/// The warp has `Boxes` boxes to itself, and fills them in turn.
template <class T, int Parts, int TileN, int Boxes>
class TileWriter {
 public:
  /// It is made before the main loop, during which the bias travels to registers and the residual to the L2 cache.
  __device__ __forceinline__ TileWriter(const TmaGemm& p, StagingBox (&boxes)[Boxes], const TmaGemm::Tile& tile, int m0)
      : p_(p), boxes_(boxes), tile_(tile), m0_(m0) {
    const Addend &bias = p.epilogue.bias, &residual = p.epilogue.residual;
    if (bias.scale != 0) {
#pragma unroll
      for (int i = 0; i < TileN / 32; ++i)
        bias_[i] = bias.values.at<T>(tile.batch, 0, min(tile.n0 + 32 * i + lane(), p.c.columns - 1));
    }
    if (residual.scale == 0) return;
    constexpr int line = 128 / sizeof(T), lines = TileN / line;
#pragma unroll 1
    for (int i = lane(); i < Parts * 16 * lines; i += 32) {
      const int row = i / lines, m = m0 + row / 16 * 64 + row % 16, n = tile.n0 + i % lines * line;
      if (is_mine(m) && n < p.c.columns) simt::prefetch(&residual.values.at<T>(tile.batch, m, n));
    }
  }

  // [store]
  __device__ __forceinline__ void store(float (&acc)[Parts][TileN / 2]) const {
    const LayerEpilogue& then = p_.epilogue;
    if (m0_ >= p_.c.rows || tile_.first_row >= p_.c.rows) return;
    if constexpr (sizeof(T) == 2) {
      if (p_.is_plain) return store_plain(acc);
    }
    if (then.bias.scale != 0 || then.alpha != 1) scale_and_add_bias(acc);
    if (then.adds_residual_first()) {
      constexpr int runs = sizeof(T);  // The spare registers hold the loads of half a row, or in float a quarter.
#pragma unroll
      for (int i = 0; i < runs * Parts; ++i) {
        const int m = m0_ + i / runs * 64, column = i % runs * TileN / runs;
        if (is_mine(m)) add_residual<TileN / runs>(&acc[i / runs][column / 2], m, tile_.n0 + column);
      }
    }

    // The rest goes 64 columns at a time, so that TMA reads one box while the next is being activated.
#pragma unroll
    for (int i = 0; i < Parts * TileN / 64; ++i) {
      const int part = i / (TileN / 64), column = i % (TileN / 64) * 64, m = m0_ + 64 * part, n = tile_.n0 + column;
      if (!is_mine(m)) continue;
      float* const values = &acc[part][column / 2];
      then.activate<32>(values);
      if (then.residual_is_last) add_residual<64>(values, m, n);
      if (sizeof(T) == 4 || p_.c.element_bytes == 4) {
        send<float>(values, boxes_[2 * i % Boxes], m, n, p_.c_has_vectors);
        send<float>(values + 16, boxes_[(2 * i + 1) % Boxes], m, n + 32, p_.c_has_vectors);
      } else {
        send<T>(values, boxes_[i % Boxes], m, n, p_.c_has_vectors);
      }
    }
  }

 private:
  template <class Result>
  __device__ __forceinline__ void send(const float* values, StagingBox& box, int m, int n, bool has_vectors) const {
    if (lane() == 0) wait_for_stores<Boxes - 1>();  // TMA has read what this box last held.
    __syncwarp();
    fill<Result>(box, values);
    fence_for_engines();
    __syncwarp();
    if (!has_vectors) {
      copy_out<Result>(box, m, n);
    } else if (lane() == 0) {
      store_box(&box, p_.c_map, n * int{sizeof(Result) / 2}, m, tile_.c_batch.remainder, tile_.c_batch.quotient);
      commit_stores();
    }
  }
  // [store]

  static_assert(TileN * sizeof(T) / row_bytes % Boxes == 0, "every 16 rows start with the first box");

  __device__ static int lane() { return static_cast<int>(threadIdx.x % 32); }

  __device__ bool is_mine(int m) const { return m >= tile_.first_row && m < p_.c.rows; }

  /// The commonest case has a short way of its own, without the jumps over all that it does not need.
  __device__ __forceinline__ void store_plain(float (&acc)[Parts][TileN / 2]) const {
#pragma unroll
    for (int part = 0; part < Parts; ++part) {
      if (!is_mine(m0_ + 64 * part)) continue;
#pragma unroll
      for (int i = 0; i < TileN / 64; ++i)
        send<T>(&acc[part][32 * i], boxes_[i % Boxes], m0_ + 64 * part, tile_.n0 + 64 * i, true);
    }
  }

  /// A lane has fetched the bias of one column in every 32, and a shuffle brings it to the lanes that need it.
  __device__ __forceinline__ void scale_and_add_bias(float (&acc)[Parts][TileN / 2]) const {
#pragma unroll
    for (int j = 0; j < TileN / 4; ++j) {
      const float fetched = p_.epilogue.bias.scale * widen(bias_[j / 8]);
      const float term = __shfl_sync(simt::all_lanes, fetched, j % 8 / 2 * 8 + lane() % 4 * 2 + j % 2);
#pragma unroll
      for (int row = 0; row < 2 * Parts; ++row) {
        float& value = acc[row / 2][j / 2 * 4 + row % 2 * 2 + j % 2];
        value = p_.epilogue.alpha * value + term;
      }
    }
  }

  /// Its rows are made of aligned vectors. A lane loads two floats, or eight 16-bit numbers that it then trades with
  /// three others. All the loads start before any is waited for.
  template <int Columns>
  __device__ __forceinline__ void add_residual(float* values, int m0, int n0) const {
    constexpr int width = sizeof(T) == 4 ? 2 : 8, loads = Columns / (4 * width);
    const Matrices& residual = p_.epilogue.residual.values;
    const int m = m0 + lane() / 4, n = n0 + lane() % 4 * width;
    Vector<T, width> loaded[loads][2] = {};
#pragma unroll
    for (int lower = 0; lower < 2; ++lower) {
      const T* const row = static_cast<const T*>(residual.data) + residual.offset(tile_.batch, m + 8 * lower, 0) + n;
      const int columns_left = m + 8 * lower < residual.rows ? residual.columns - n : 0;
#pragma unroll
      for (int i = 0; i < loads; ++i) {
        if (4 * width * i < columns_left) loaded[i][lower] = Vector<T, width>::load(row + 4 * width * i);
      }
    }

    const auto add = [&](int pair, Vector<T, 2> terms) {
      values[2 * pair] += p_.epilogue.residual.scale * terms.unpack()[0];
      values[2 * pair + 1] += p_.epilogue.residual.scale * terms.unpack()[1];
    };
#pragma unroll
    for (int i = 0; i < 2 * loads; ++i) {
      if constexpr (sizeof(T) == 4) {
        add(i, loaded[i / 2][i % 2]);
      } else {
        const uint4 vector = loaded[i / 2][i % 2].words;
        unsigned words[] = {vector.x, vector.y, vector.z, vector.w};
        gemm::transpose_among_four(words);
#pragma unroll
        for (int j = 0; j < 4; ++j) add(i / 2 * 8 + 2 * j + i % 2, {words[j]});
      }
    }
  }

  // [fill]
  template <class Result>
  __device__ __forceinline__ static void fill(StagingBox& box, const float* values) {
    const auto pair = [&](int i) { return Vector<Result, 2>::pack(Floats<2>{values[2 * i], values[2 * i + 1]}); };
    if constexpr (sizeof(Result) == 4) {
#pragma unroll
      for (int i = 0; i < 8; ++i)
        pair(i).store(reinterpret_cast<Result*>(box.at(lane() / 4 + i % 2 * 8, i / 2 * 32 + lane() % 4 * 8)));
    } else {
      // `stmatrix` turns four fragments of 8 x 8 into rows of 16 bytes, and each lane says where one of those goes.
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        store_matrices(box.at(lane() % 16, 32 * i + lane() / 16 * 16),
                       {pair(4 * i).words, pair(4 * i + 1).words, pair(4 * i + 2).words, pair(4 * i + 3).words});
      }
    }
  }
  // [fill]

  // [odd]
  /// For a C that TMA cannot write. Neighbouring lanes store neighbouring elements, so a row still leaves in long runs.
  template <class Result>
  __device__ __forceinline__ void copy_out(StagingBox& box, int m, int n) const {
    constexpr int runs = row_bytes / sizeof(Result) / 32;
    const int rows = min(p_.c.rows - m, 16), columns_left = p_.c.columns - n - lane();
    Result* to = static_cast<Result*>(p_.c.data) + p_.c.offset(tile_.c_batch, m, n + lane());
#pragma unroll 1
    for (int first = 0; first < rows; first += 4) {
#pragma unroll
      for (int row = first; row < first + 4; ++row, to += p_.c.row_stride) {
#pragma unroll
        for (int run = 0; run < runs; ++run) {
          const Result value = *reinterpret_cast<Result*>(box.at(row, (32 * run + lane()) * sizeof(Result)));
          if (row < rows && 32 * run < columns_left) to[32 * run * p_.c.column_stride] = value;
        }
      }
    }
  }
  // [odd]

  const TmaGemm& p_;
  StagingBox (&boxes_)[Boxes];
  const TmaGemm::Tile& tile_;
  const int m0_;
  T bias_[TileN / 32] = {};
};

}  // namespace tierdnn::tier2::matmul
