/// @file
/// GEMM, rung 6: Hopper's TMA loads the tiles, and `wgmma` multiplies them where they lie.
///
/// @par Bottleneck
/// Rung 5 waits for the L2 cache, and needs larger tiles. But its threads work out an address for every 16 bytes, and
/// carry every operand from shared memory through registers, so they could not keep up with those either.
/// @par Idea
/// Leave whole tiles to the hardware. One thread asks the Tensor Memory Accelerator (TMA) for a tile, and an *mbarrier*
/// in shared memory counts its bytes as they land. Four warps, a *warpgroup*, then issue one `wgmma` for 64 rows and
/// all the tile's columns, and it reads shared memory by itself. To show just that, there is one stage again.
/// @par mbarriers
/// An mbarrier works in rounds. A round ends when a set number of threads have *arrived*, and all the bytes that they
/// announced have landed. `wait(parity)` blocks until the even round (0) or the odd one (1) has ended.
/// @par Applies when
/// Half, bfloat16 or TF32, on compute capability 9.0. The `Loader` holds TMA's descriptions of the operands:
/// - there are `tiles` tiles of C, of one `shape`, and `locate(index)` finds one, with its `k_tiles` steps along K;
/// - a `Walk` goes along K, and its `load_next(stage, barrier)` asks TMA for the next step's tiles of A and B;
/// - `store(tile, m, acc)` stores this lane's accumulators, which lie in row m and the 8th below.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. A block either loads or multiplies, so only other blocks hide its waits.
#pragma once

#include "tier2_optimized_cuda/gemm/tile/swizzled_stage.cuh"

namespace tierdnn::tier2::gemm::wgmma_tma {

// [kernel]
template <class Loader>
struct Shared {
  SwizzledStage<Loader> stage;  ///< One step's tiles of A and B, in the order that TMA and wgmma agree on.
  Barrier full;                 ///< A round for each step.
};

/// A block computes one tile of C, and each of its warpgroups 64 rows of that.
template <class Loader>
__global__ void __launch_bounds__(128 * Loader::shape.warpgroups(), Loader::shape.blocks_per_sm)
    wgmma_tma_kernel(const __grid_constant__ Loader loader) {
  auto& [stage, full] = simt::hopper::shared_tiles<Shared<Loader>>();
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;  // threadIdx.x / 32, and % 32.
  if (threadIdx.x == 0) full.init(1);                              // One thread arrives in each round.
  __syncthreads();

  const auto tile = loader.locate(blockIdx.x);
  typename Loader::Walk walk(loader, tile);
  // 64 x n accumulators, over 128 threads. wgmma writes them behind the compiler's back, so `pin` stops it from moving
  // their zeroing after the first wgmma, or their use before the last.
  float acc[Loader::shape.n / 2] = {};
  pin(acc);
  for (int k_tile = 0; k_tile < tile.k_tiles; ++k_tile) {
    if (threadIdx.x == 0) {
      full.arrive_expecting(sizeof stage);
      walk.load_next(stage, full);
    }
    full.wait(k_tile % 2);

    // A step is 128 bytes of K, and one wgmma takes 32. Its operands are descriptors, which point into the stage.
    begin_wgmmas();  // They may use registers that ordinary instructions have written.
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
      wgmma<typename Loader::Element, Loader::transposed_a, Loader::transposed_b>(
          acc, stage.descriptor_a(warp / 4 * 64, slice), stage.descriptor_b(slice));
    }
    commit_wgmmas();       // The four become a group, which can be waited for.
    wait_for_wgmmas<0>();  // They run by themselves, so this warpgroup waits for its own.
    __syncthreads();       // No warpgroup still reads the stage that TMA overwrites next.
  }
  pin(acc);
  loader.store(tile, 16 * warp + lane / 4, acc);
}
// [kernel]

template <class Loader>
void launch(const Loader& loader, simt::Stream stream) {
  simt::launch(wgmma_tma_kernel<Loader>, loader.tiles, 128 * Loader::shape.warpgroups(), sizeof(Shared<Loader>), stream,
               loader);
}

}  // namespace tierdnn::tier2::gemm::wgmma_tma
