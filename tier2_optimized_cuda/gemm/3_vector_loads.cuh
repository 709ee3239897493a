/// @file
/// GEMM, rung 3: 16 bytes to an instruction.
///
/// @par Bottleneck
/// Rung 2 moves one word at a time, from global to shared memory and from there to registers. Those instructions
/// take the issue slots that multiply-adds could use.
/// @par Idea
/// Move vectors of four floats. `cp.async` copies one from global straight to shared memory, and one read of shared
/// memory brings one to registers. So the inner loop takes four values of k at a time.
/// @par Applies when
/// The operands are made of aligned 16-byte vectors. That is more than `a(m, k)` can promise, so from here on a block
/// has a `Loader`, which knows where the block's tile of C lies and where its operands are:
/// - `k_tiles` is the number of steps along K, and `load(stage, k_tile)` starts the copies for one of them;
/// - `Stage` holds one step's tiles, `a` and `b`, in shared memory;
/// - `row_offset(m)`, `n0` and `output` say where the tile goes.
/// @par Numerics and ceiling
/// Deterministic. A block multiplies nothing while it waits for its tiles.
#pragma once

#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/gemm/tile/thread_tile.cuh"

namespace tierdnn::tier2::gemm::vector_loads {

// [kernel]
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
    simt::commit_copies();
    simt::wait_for_copies<0>();  // This thread's copies have landed,
    __syncthreads();             // and so have everyone's.

#pragma unroll 2
    for (int k0 = 0; k0 < Stage::tile_k; k0 += 4) {
      typename Stage::Element a[8][4], b[8][4];  // Its rows of A and columns of B at four k: 16 vectors in all.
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
