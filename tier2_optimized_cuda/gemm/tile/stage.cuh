/// @file
/// One step's tiles of A and B in shared memory, for the rungs that load by `cp.async`.
#pragma once

#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2::gemm {

/// The block of those rungs: four warps.
inline constexpr int threads = 128;

/// A step along K is 128 bytes, which is one cache line of a K-major operand.
template <class T>
inline constexpr int tile_k_of = 128 / sizeof(T);

// [tile]
/// Which of an operand's axes is contiguous: K, or the other, which is M for A and N for B.
enum class Major { k, mn };

/// `Size` rows of A or columns of B. It lies as the operand does in global memory, since a copy cannot transpose.
/// The padding starts each row of the array in other banks.
template <class T, int Size, Major major>
struct SharedTile {
  static constexpr bool k_major = major == Major::k;
  static constexpr int size = Size, pitch = k_major ? tile_k_of<T> + full_width<T> : Size + 8;

  __device__ T* at(int mn, int k) { return &elements[k_major ? mn * pitch + k : k * pitch + mn]; }

  alignas(16) T elements[(k_major ? Size : tile_k_of<T>)*pitch];
};

/// A block's tile of C is 128 x 64 or 64 x 128.
template <class T, int TileM, int TileN, Major MajorA, Major MajorB>
struct Stage {
  using Element = T;
  static constexpr int tile_m = TileM, tile_n = TileN, tile_k = tile_k_of<T>;

  SharedTile<T, tile_m, MajorA> a;
  SharedTile<T, tile_n, MajorB> b;
};
// [tile]

}  // namespace tierdnn::tier2::gemm
