/// @file
/// For `direct_mma` and `col2im_mma`: boxes of feature maps in shared memory, and a warp's GEMM that gathers from them.
#pragma once

#include "simt/mma.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"
#include "tier2_optimized_cuda/convolution/direct/halo_tile.cuh"

namespace tierdnn::tier2::gather {

/// One mma in TF32 takes this much of K.
inline constexpr int mma_k = 8;

/// The offset of a k that only fills out a step. It reads as 0, since any pixel might be infinite.
inline constexpr int spare = -1;

/// TF32 holds every half and bfloat16 exactly, so one product serves all types.
template <class T>
__device__ unsigned to_tf32(float value) {
  return sizeof(T) == 4 ? simt::round_to_tf32(__float_as_uint(value)) : __float_as_uint(value);
}

/// The first `count` of `Width` channels of a pixel, and then zeros. With vectors, `count` is none or all.
template <class T, int Width>
__device__ __forceinline__ void load_channels(unsigned (&words)[Width], const T* pixel, std::int64_t stride, int count,
                                              bool has_vectors) {
  Floats<Width> values;
  if (sizeof(T) == 2 && has_vectors) {
    if constexpr (sizeof(T) == 2) values = (count > 0 ? Vector<T, Width>::load(pixel) : Vector<T, Width>{}).unpack();
  } else {
#pragma unroll
    for (int i = 0; i < Width; ++i, pixel += stride) values[i] = widen(i < count ? *pixel : T{});
  }
#pragma unroll
  for (int i = 0; i < Width; ++i) words[i] = to_tf32<T>(values[i]);
}

/// The whole block loads `maps` channels of a box, from channel `c` on. `place(pixel)` is where a pixel's first one
/// goes, and the others follow `pitch` apart. Pixels outside the image and channels from `end` on are zero.
/// A thread starts on two pixels, `Width` channels of each, before it waits for either.
template <class T, int Width, class Place>
__device__ __forceinline__ void load_maps(const Place& place, int pitch, int maps, const Box& box, const Image& image,
                                          Point first, int c, int end, bool has_vectors) {
  const int threads = blockDim.x * blockDim.y, items = simt::divide_up(maps, Width) * box.count;
  for (int start = threadIdx.y * blockDim.x + threadIdx.x; start < items; start += 2 * threads) {
    unsigned words[2][Width], *to[2];
    int count[2];
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const auto [run, offset] = box.divisor.unflatten(start + i * threads);
      const Point at = first + offset;
      const int map = run * Width;
      to[i] = place(start + i * threads - run * box.count) + map * pitch;
      count[i] = maps - map;
      const bool exists = at.d < image.N && image.contains(at.h, at.w);
      load_channels(words[i], &image.at<T>(at.d, c + map, at.h, at.w), image.stride_c,
                    exists ? min(end - c - map, count[i]) : 0, has_vectors);
    }
#pragma unroll
    for (int i = 0; i < 2 * Width; ++i) {
      if (i % Width < count[i / Width]) to[i / Width][i % Width * pitch] = words[i / Width][i % Width];
    }
  }
}

/// The shared memory that `reduce_slices` needs.
constexpr int words_to_reduce_slices(dim3 block, int tile_n) { return block.y / 2 * block.x * tile_n; }

/// A warp's 32 x `TileN` accumulators. Each row of the block takes a slice of K, which is called sliced-K.
template <int TileN>
struct WarpTile {
  /// This lane's i-th row of four, counted through the block.
  __device__ static int row(int i) { return threadIdx.x / 32 * 32 + 8 * i + threadIdx.x % 32 / 4; }

  // [gather]
  /// Entry (row, k) of A is `rows[row][offsets[k]]`. B is stored by step, column and k.
  /// Any order of k gives the same sum, so a lane takes two neighbours, which one load can fetch.
  /// The loads of `InFlight` steps start together.
  template <int InFlight>
  __device__ __forceinline__ void multiply(const unsigned* const (&rows)[4], const int* offsets, const unsigned* b_tile,
                                           int step_pitch, int steps) {
    const int lane = threadIdx.x % 32;
    for (int first = threadIdx.y * InFlight; first < steps; first += blockDim.y * InFlight) {
      unsigned a[InFlight][2][4];
      uint2 b[InFlight][TileN / 8];
#pragma unroll
      for (int i = 0; i < InFlight; ++i) {
        const int step = min(first + i, steps - 1);
        const int2 k = reinterpret_cast<const int2*>(offsets)[step * 4 + lane % 4];
        for (int j = 0; j < TileN / 8; ++j)
          b[i][j] = reinterpret_cast<const uint2*>(b_tile + step * step_pitch)[32 * j + lane];
        for (int j = 0; j < 4; ++j) {
          a[i][j / 2][j % 2] = k.x == spare ? 0 : rows[j][k.x];
          a[i][j / 2][j % 2 + 2] = k.y == spare ? 0 : rows[j][k.y];
        }
      }
      __syncwarp();  // Or the compiler may save registers, by putting each load off until its product.
#pragma unroll
      for (int i = 0; i < InFlight; ++i) {
        if (first + i >= steps) continue;
#pragma unroll
        for (int j = 0; j < TileN / 4; ++j)
          simt::mma<float>(&acc[j % 2][j / 2 * 4], a[i][j % 2], b[i][j / 2].x, b[i][j / 2].y);
      }
    }
  }
  // [gather]

  /// Leaves the totals in the block's first row. Half of the rows hand theirs to the others, again and again.
  __device__ __forceinline__ void reduce_slices(float* room) {
    for (unsigned rows = blockDim.y; rows > 1; rows -= rows / 2) {
      const unsigned kept = rows - rows / 2;
      float* const mine = room + threadIdx.y % kept * TileN * blockDim.x + threadIdx.x;
      __syncthreads();  // Nobody still reads what the room held.
      if (threadIdx.y >= kept && threadIdx.y < rows) {
#pragma unroll
        for (int i = 0; i < TileN; ++i) mine[i * blockDim.x] = acc[i % 2][i / 2];
      }
      __syncthreads();
      if (threadIdx.y < rows / 2) {
#pragma unroll
        for (int i = 0; i < TileN; ++i) acc[i % 2][i / 2] += mine[i * blockDim.x];
      }
    }
  }

  float acc[2][TileN / 2] = {};
};

}  // namespace tierdnn::tier2::gather
