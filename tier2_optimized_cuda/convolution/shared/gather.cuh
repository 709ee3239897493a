/// @file
/// The direct_mma rung's device code: boxes of cells as planes in shared memory, and a product that gathers from them.
#pragma once

#include "simt/mma.cuh"
#include "tier2_optimized_cuda/convolution/shared/patches.cuh"
#include "tier2_optimized_cuda/convolution/shared/vectors.cuh"

namespace tierdnn::tier2::gather {

/// One mma is this deep, and as many columns wide.
inline constexpr int step_depth = 8;

/// The offset of a depth that only fills out a step. It reads as 0, since any cell might be infinite.
inline constexpr int spare = -1;

/// TF32 holds every half and bfloat16 exactly, so one product serves all types.
template <class T>
__device__ unsigned to_tf32(float value) {
  return sizeof(T) == 4 ? simt::round_to_tf32(__float_as_uint(value)) : __float_as_uint(value);
}

/// The first `count` of `Width` channels of a cell, and then zeros. With vectors, `count` is none or all.
template <class T, int Width>
__device__ __forceinline__ void load_channels(unsigned (&words)[Width], const T* cell, std::int64_t stride, int count,
                                              bool has_vectors) {
  float values[Width];
  if (sizeof(T) == 2 && has_vectors) {
    PackedVector<T, Width> vector{};
    if (count > 0) vector = *reinterpret_cast<const PackedVector<T, Width>*>(cell);
    vector.widen_into(values);
  } else {
#pragma unroll
    for (int i = 0; i < Width; ++i, cell += stride) values[i] = widen(i < count ? *cell : T{});
  }
#pragma unroll
  for (int i = 0; i < Width; ++i) words[i] = to_tf32<T>(values[i]);
}

/// The whole block loads `planes` channels of a box, from channel `c` on. `place(cell)` is where a cell's first one
/// goes, and the others follow `pitch` apart. Cells outside the image and channels from `end` on are zero.
/// A thread starts on two cells, `Width` channels of each, before it waits for either.
template <class T, int Width, class Place>
__device__ __forceinline__ void load_planes(const Place& place, int pitch, int planes, const Box& box,
                                            const Image& image, Point first, int c, int end, bool has_vectors) {
  const int threads = blockDim.x * blockDim.y, items = simt::divide_up(planes, Width) * box.cells;
  for (int start = threadIdx.y * blockDim.x + threadIdx.x; start < items; start += 2 * threads) {
    unsigned words[2][Width], *to[2];
    int count[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const auto [run, offset] = box.divisor.unflatten(start + i * threads);
      const Point at = first + offset;
      const int plane = run * Width;
      to[i] = place(start + i * threads - run * box.cells) + plane * pitch, count[i] = planes - plane;
      const bool exists = at.d < image.N && image.contains(at.h, at.w);
      load_channels(words[i], &image.at<T>(at.d, c + plane, at.h, at.w), image.stride_c,
                    exists ? min(end - c - plane, count[i]) : 0, has_vectors);
    }
#pragma unroll
    for (int i = 0; i < 2 * Width; ++i) {
      if (i % Width < count[i / Width]) to[i / Width][i % Width * pitch] = words[i / Width][i % Width];
    }
  }
}

/// A warp's 32 rows by `Columns` sums. A row of the block shares out the depth with the other rows.
template <int Columns>
struct WarpSums {
  /// This lane's i-th row of four, counted through the block.
  __device__ static int row(int i) { return threadIdx.x / 32 * 32 + 8 * i + threadIdx.x % 32 / 4; }

  // [gather]
  /// Entry (row, k) of the first factor is `rows[row][offsets[k]]`. The second is stored by step, column and
  /// depth. Any order of depths gives the same sum, so a lane takes two neighbours, which one load can fetch.
  /// The loads of `Batch` steps start together.
  template <int Batch>
  __device__ __forceinline__ void multiply(const unsigned* const (&rows)[4], const int* offsets, const unsigned* second,
                                           int step_pitch, int steps) {
    const int lane = threadIdx.x % 32;
    for (int first = threadIdx.y * Batch; first < steps; first += blockDim.y * Batch) {
      unsigned a[Batch][2][4];
      uint2 b[Batch][Columns / 8];
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const int step = min(first + i, steps - 1);
        const int2 k = reinterpret_cast<const int2*>(offsets)[step * 4 + lane % 4];
        for (int j = 0; j < Columns / 8; ++j)
          b[i][j] = reinterpret_cast<const uint2*>(second + step * step_pitch)[32 * j + lane];
        for (int j = 0; j < 4; ++j) {
          a[i][j / 2][j % 2] = k.x == spare ? 0 : rows[j][k.x];
          a[i][j / 2][j % 2 + 2] = k.y == spare ? 0 : rows[j][k.y];
        }
      }
      __syncwarp();  // Or the compiler may save registers, by putting each load off until its product.
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        if (first + i >= steps) continue;
#pragma unroll
        for (int j = 0; j < Columns / 4; ++j)
          simt::mma<float>(&strips[j % 2][j / 2 * 4], a[i][j % 2], b[i][j / 2].x, b[i][j / 2].y);
      }
    }
  }
  // [gather]

  /// Leaves the totals in the block's first row. Half of the rows hand theirs to the others, again and again.
  __device__ __forceinline__ void add_up_rows(float* room) {
    for (unsigned rows = blockDim.y; rows > 1; rows -= rows / 2) {
      const unsigned kept = rows - rows / 2;
      float* const mine = room + threadIdx.y % kept * Columns * blockDim.x + threadIdx.x;
      __syncthreads();  // Nobody still reads what the room held.
      if (threadIdx.y >= kept && threadIdx.y < rows) {
#pragma unroll
        for (int i = 0; i < Columns; ++i) mine[i * blockDim.x] = strips[i % 2][i / 2];
      }
      __syncthreads();
      if (threadIdx.y < rows / 2) {
#pragma unroll
        for (int i = 0; i < Columns; ++i) strips[i % 2][i / 2] += mine[i * blockDim.x];
      }
    }
  }
  static constexpr int words_to_add_up(dim3 block) { return block.y / 2 * block.x * Columns; }

  float strips[2][Columns / 2] = {};
};

}  // namespace tierdnn::tier2::gather
