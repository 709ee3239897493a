/// @file
/// GEMM, rung 3: 16 bytes to an instruction.
///
/// @par Bottleneck
/// Rung 2 moves one word at a time. Each passes through a register on its way to shared memory, so a thread waits for
/// one load after another, and each takes several instructions.
/// @par Idea
/// Move vectors of four floats. `cp.async` copies one from global straight to shared memory, and one read of shared
/// memory brings one to registers. So the inner loop takes four values of k at a time.
/// @par Applies when
/// Float.
/// The operands are made of aligned 16-byte vectors, which `a(m, k)` cannot promise. So a block has a `Loader`, which
/// knows where they and its tile of C are. matmul/dense_loader.cuh is the simplest.
/// - `k_tiles` is the number of steps along K, and a `Stage` holds one step's tiles, `a` and `b`, in shared memory.
/// - `load(stage, k_tile)` starts a step's `cp.async` copies, of 16 bytes each. Past an edge they bring zeros.
/// - `output`, `row_offset(m)` and `n0` tell a store where the tile goes, and where C ends.
/// @par Numerics and ceiling
/// Deterministic. A block multiplies nothing while it waits for its tiles.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/gemm/tile/thread_tile.cuh"

namespace tierdnn::tier2::gemm::vector_loads {

// [kernel]
/// A block has 128 `threads`, and is held to so few registers that three fit on an SM.
/// A thread computes 8 x 8 entries of C.
template <class Loader>
__global__ void __launch_bounds__(threads, 3)
    vector_loads_kernel(const __grid_constant__ typename Loader::Params params) {
  using Stage = typename Loader::Stage;
  Stage& stage = *simt::dynamic_shared<Stage>();
  const Loader loader(params);
  const ThreadTile<Stage> mine;  // Which 8 rows and 8 columns are this thread's.

  typename Loader::Accumulator acc[8][8] = {};
  for (int k_tile = 0; k_tile < loader.k_tiles; ++k_tile) {
    loader.load(stage, k_tile);
    simt::commit_copies();       // The copies started so far become a group, which can be waited for.
    simt::wait_for_copies<0>();  // None of this thread's groups is still in flight,
    __syncthreads();             // nor is anyone else's.

#pragma unroll 2
    for (int k0 = 0; k0 < Stage::tile_k; k0 += 4) {
      // Its 8 rows of A and 8 columns of B, at four values of k. Each read below is eight float4s of shared memory.
      // Those run along k or across it, as the tile lies, and are sorted into these arrays at no cost.
      typename Stage::Element a[8][4], b[8][4];
      mine.read_a(a, stage, k0);
      mine.read_b(b, stage, k0);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          for (int j = 0; j < 8; ++j) acc[i][j] += a[i][k] * b[j][k];
        }
      }
    }
    __syncthreads();  // Nobody still reads the tiles that the next step overwrites.
  }

  mine.store(acc, loader);
}
// [kernel]

template <class Loader>
void launch(const typename Loader::Params& params, dim3 grid, simt::Stream stream) {
  simt::launch(vector_loads_kernel<Loader>, grid, threads, sizeof(typename Loader::Stage), stream, params);
}

}  // namespace tierdnn::tier2::gemm::vector_loads
