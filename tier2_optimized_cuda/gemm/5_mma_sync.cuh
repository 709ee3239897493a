/// @file
/// GEMM, rung 5: tensor cores, by `mma.sync`.
///
/// @par Bottleneck
/// Rung 4 spends an instruction on every 32 multiply-adds, and an SM issues at most four instructions in a cycle.
/// @par Idea
/// One `mma.sync` is a whole warp's: it multiplies a 16 x 16 tile of A by a 16 x 8 tile of B, which is 2,048
/// multiply-adds. (With TF32, k is 8.) Each tile is spread over the warp's registers in a fixed pattern, and a lane's
/// share is its *fragment*. So a warp, not a thread, now owns a tile of C. The loop along K is rung 4's.
/// @par Applies when
/// Half, bfloat16 or TF32, which is float with its factors rounded to 11 bits, on compute capability 8.0.
/// The operands are made of aligned 16-byte vectors, which `a(m, k)` cannot promise. So a block has a `Loader`, which
/// knows where they and its tile of C are. matmul/dense_loader.cuh is the simplest.
/// - `k_tiles` is the number of steps along K, and a `Stage` holds one step's tiles, `a` and `b`, in shared memory.
/// - `load(stage, k_tile)` starts a step's `cp.async` copies, of 16 bytes each. Past an edge they bring zeros.
/// - `output`, `row_offset(m)` and `n0` tell a store where the tile goes, and where C ends.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. The multiplications are now so quick that most instructions compute
/// addresses, or carry operands through registers.
#pragma once

#include "simt/async_copy.cuh"
#include "simt/mma.cuh"
#include "tier2_optimized_cuda/gemm/tile/stage.cuh"
#include "tier2_optimized_cuda/gemm/tile/store_fragments.cuh"

namespace tierdnn::tier2::gemm::mma_sync {

// [fragment]
/// Reads 16 rows of A, or 16 columns of B, by 32 bytes of K. Those are four blocks of 8 rows by 16 bytes: rows 0 to 7
/// and rows 8 to 15 of the first 16 bytes, and then the same of the rest. Lane l gets word l % 4 of row l / 4 of each.
/// One `ldmatrix` (simt::load_matrices) does that, if lanes 8i to 8i + 7 give it the addresses of block i's rows.
template <class T, int Size, Major major>
__device__ void read_fragment(unsigned (&fragment)[4], SharedTile<T, Size, major>& tile, int first, int k) {
  const int lane = threadIdx.x % 32;
  if constexpr (major == Major::k) {  // Consecutive k are adjacent in the tile.
    constexpr int in_16_bytes = 16 / sizeof(T);
    simt::load_matrices(fragment, tile.at(first + lane % 16, k + lane / 16 * in_16_bytes));
  } else if constexpr (sizeof(T) == 2) {  // The tile lies the other way, so ldmatrix transposes each block.
    simt::load_matrices<true>(fragment, tile.at(first + lane / 8 % 2 * 8, k + lane / 16 * 8 + lane % 8));
  } else {  // It cannot transpose floats, so each lane reads its own words.
    for (int i = 0; i < 4; ++i) {
      fragment[i] = __float_as_uint(*tile.at(first + i % 2 * 8 + lane / 4, k + i / 2 * 4 + lane % 4));
    }
  }
  if constexpr (sizeof(T) == 4) {
    for (unsigned& word : fragment) word = simt::round_to_tf32(word);
  }
}
// [fragment]

// [kernel]
/// A block has 128 `threads`, and is held to so few registers that three fit on an SM.
/// A warp computes 32 x 64 entries of C, as 2 x 8 tiles of 16 x 8. Lane l holds four accumulators of each:
/// columns 2 (l % 4) and the next, in row l / 4 and in the 8th row below.
template <class Loader>
__global__ void __launch_bounds__(threads, 3) mma_sync_kernel(const __grid_constant__ typename Loader::Params params) {
  using Stage = typename Loader::Stage;
  using T = typename Stage::Element;
  Stage* const stages = simt::dynamic_shared<Stage>();
  const Loader loader(params);
  constexpr int warps_n = Stage::tile_n / 64, mma_k = 32 / sizeof(T);
  const int warp = threadIdx.x / 32, warp_m = warp / warps_n * 32, warp_n = warp % warps_n * 64;

  float acc[2][8 * 4] = {};
  if (loader.k_tiles > 0) loader.load(stages[0], 0);
  for (int k_tile = 0; k_tile < loader.k_tiles; ++k_tile) {
    simt::commit_copies();       // The copies started so far become a group, which can be waited for.
    simt::wait_for_copies<0>();  // None of this thread's groups is still in flight,
    __syncthreads();             // nor is anyone else's. Nobody still reads the other stage, so it can be refilled.
    if (k_tile + 1 < loader.k_tiles) loader.load(stages[(k_tile + 1) % 2], k_tile + 1);
    Stage& stage = stages[k_tile % 2];

#pragma unroll
    for (int k0 = 0; k0 < Stage::tile_k; k0 += mma_k) {
      unsigned a[2][4], b[4];
      for (int i = 0; i < 2; ++i) read_fragment(a[i], stage.a, warp_m + 16 * i, k0);
#pragma unroll
      for (int j = 0; j < 8; j += 2) {
        read_fragment(b, stage.b, warp_n + 8 * j, k0);  // 16 columns, which are two tiles of B.
        for (int i = 0; i < 2; ++i) {
          simt::mma<T>(&acc[i][4 * j], a[i], b[0], b[2]);
          simt::mma<T>(&acc[i][4 * (j + 1)], a[i], b[1], b[3]);
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 2; ++i) {
    const int m = warp_m + 16 * i + threadIdx.x % 32 / 4;
    store_fragments<typename Loader::Result>(acc[i], loader.output, {loader.row_offset(m), loader.row_offset(m + 8)},
                                             loader.n0 + warp_n);
  }
}
// [kernel]

template <class Loader>
void launch(const typename Loader::Params& params, dim3 grid, simt::Stream stream) {
  simt::launch(mma_sync_kernel<Loader>, grid, threads, 2 * sizeof(typename Loader::Stage), stream, params);
}

}  // namespace tierdnn::tier2::gemm::mma_sync
