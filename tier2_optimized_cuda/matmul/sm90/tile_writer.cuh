/// @file
/// A warp's way from its accumulators to C: through the epilogue, into shared memory, and from there by TMA.
///
/// A warp holds 16 rows of each 64. Of every 8 columns, a lane has two neighbours in row lane / 4, and then two in the
/// row 8 below. No warp waits for another.
#pragma once

#include "simt/cooperative.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"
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
      if (m < p.c.rows && n < p.c.columns) simt::prefetch(&residual.values.at<T>(tile.batch, m, n));
    }
  }

  // [store]
  __device__ __forceinline__ void store(float (&acc)[Parts][TileN / 2]) const {
    const LayerEpilogue& then = p_.epilogue;
    if (then.bias.scale != 0 || then.alpha != 1) scale_and_add_bias(acc);
    if (then.adds_residual_first()) {
#pragma unroll
      for (int part = 0; part < Parts; ++part) add_residual<TileN>(acc[part], m0_ + 64 * part, tile_.n0);
    }

    // The rest goes 64 columns at a time, so that TMA reads one box while the next is being activated.
#pragma unroll
    for (int i = 0; i < Parts * TileN / 64; ++i) {
      const int part = i / (TileN / 64), column = i % (TileN / 64) * 64, m = m0_ + 64 * part, n = tile_.n0 + column;
      float* const values = &acc[part][column / 2];
      then.activate<32>(values);
      if (then.residual_is_last) add_residual<64>(values, m, n);
      if (sizeof(T) == 4 || p_.c.element_bytes == 4) {
        send<float>(values, boxes_[0], m, n);
        send<float>(values + 16, boxes_[1 % Boxes], m, n + 32);
      } else {
        send<T>(values, boxes_[i % Boxes], m, n);
      }
    }
  }

 private:
  template <class Result>
  __device__ __forceinline__ void send(const float* values, StagingBox& box, int m, int n) const {
    if (lane() == 0) wait_for_stores<Boxes - 1>();  // TMA has read what this box last held.
    __syncwarp();
    fill<Result>(box, values);
    fence_for_engines();
    __syncwarp();
    if (!p_.c_has_vectors) {
      copy_out<Result>(box, m, n);
    } else if (lane() == 0) {
      store_box(&box, p_.c_map, n * int{sizeof(Result) / 2}, m, tile_.c_batch.remainder, tile_.c_batch.quotient);
      commit_stores();
    }
  }
  // [store]

  static_assert(Boxes <= 2 && Parts * TileN * sizeof(T) / row_bytes % 2 == 0, "every tile starts with the first box");

  __device__ static int lane() { return static_cast<int>(threadIdx.x % 32); }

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

  /// Its rows are made of aligned vectors. Past C's last row it reads that row again.
  template <int Columns>
  __device__ __forceinline__ void add_residual(float* values, int m0, int n0) const {
    using Pair = Vector<T, 2>;
    const Matrices& residual = p_.epilogue.residual.values;
    const float scale = p_.epilogue.residual.scale;
    const int m = m0 + lane() / 4, n = n0 + lane() % 4 * 2, columns_left = residual.columns - n;
    const T* const rows[] = {&residual.at<T>(tile_.batch, min(m, residual.rows - 1), 0) + n,
                             &residual.at<T>(tile_.batch, min(m + 8, residual.rows - 1), 0) + n};
#pragma unroll
    for (int i = 0; i < Columns / 4; ++i) {
      const Floats<2> terms = (i / 2 * 8 < columns_left ? Pair::load(rows[i % 2] + i / 2 * 8) : Pair{}).unpack();
      values[2 * i] += scale * terms[0];
      values[2 * i + 1] += scale * terms[1];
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
