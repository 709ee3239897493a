/// @file
/// GEMM, rung 9: each operand is read as it lies, whichever of its axes is innermost. Builds on rung 7.
///
/// @par Bottleneck
/// `wgmma` wants K innermost, and transposes only 16-bit numbers by itself. A float A in the other order, such as an
/// NCHW image, is first copied, and for a layer that memory limits the copy takes longer than the product.
/// @par Idea
/// `wgmma` can also take A from registers. So TMA brings the tile as it lies, and each lane picks its own entries out
/// of shared memory, which moves no more bytes there than `wgmma` would have read.
/// @par Applies when
/// As rung 7, but the loader says at run time which operands are `transposed_a` and `transposed_b`. A float B cannot
/// be. A transposed tile is made of square blocks, whose rows are 128 bytes of M or N.
/// @par Numerics and ceiling
/// Those of rung 7. A consumer cannot reload the registers while they are being multiplied, so only other consumers
/// keep the tensor cores busy meanwhile.
#pragma once

#include "api/contract/schedule.hpp"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/gemm/tile/ring.cuh"

namespace tierdnn::tier2::gemm::any_major {

template <class Loader>
struct Shared {
  using Stage = TmaStage<Loader::shape.m, Loader::shape.n>;
  static constexpr int size = stages_that_fit<Stage>(0, Loader::shape.blocks_per_sm);
  static constexpr int consumer_warps = 4 * Loader::shape.warpgroups();
  /// Working out a step's loads can take one thread longer than a narrow tile's products, so two take turns.
  static constexpr int producer_warps = 2;
  /// The widest tile needs the producers' registers, and only a whole warpgroup can give any back.
  static constexpr bool borrows_registers = Loader::shape.n == 256;
  static constexpr int threads = 32 * (consumer_warps + (borrows_registers ? 4 : producer_warps));

  Stage stages[size];
  Barrier full[size], empty[size];
};

// [gather]
/// Any row of A can pose as any other, if its sums are then stored in the right place. With this choice for a lane's
/// two rows, the 32 entries that a warp loads at once lie in 32 banks.
__device__ inline int gathered_row(int warp, int lane, int second) {
  return warp / 2 * 32 + lane / 16 * 16 + warp % 2 * 8 + second * 4 + lane / 4 % 4;
}

/// This lane's part of a float tile whose blocks have 32 steps of K, one below the other.
__device__ inline void gather(unsigned (&fragments)[4][4], const char (*a)[row_bytes], int warp, int lane) {
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int m = gathered_row(warp, lane, i % 2), k = i / 2 * 4 + lane % 4;
    fragments[i / 4][i % 4] = *reinterpret_cast<const unsigned*>(&a[m / 32 * 32 + k][m % 32 * 4 ^ k % 8 * 16]);
  }
}
// [gather]

/// Where a lane's two rows of sums go. That takes a while to work out, so it is done during the first loads.
template <class Loader>
__device__ void find_rows(std::int64_t (&rows)[2], const Loader& loader, const typename Loader::Tile& tile, int warp,
                          int lane) {
  const bool gathers = sizeof(typename Loader::Element) == 4 && loader.transposed_a;
  const int m = gathers ? gathered_row(warp, lane, 0) : 16 * warp + lane / 4;
  rows[0] = loader.row_offset(tile, m);
  rows[1] = loader.row_offset(tile, m + (gathers ? 4 : 8));
}

// [kernel]
/// Starts one step's products. When it returns, those of the step before have ended.
template <class T, bool TransposedA, bool TransposedB, int Count, class Stage>
__device__ __forceinline__ void multiply(float (&acc)[Count], const Stage& stage, int warp, int lane) {
  if constexpr (sizeof(T) == 4 && TransposedA) {
    unsigned fragments[4][4];
    gather(fragments, stage.a, warp, lane);
    __syncwarp();  // Lane 0 will release the stage for all.
    pin(fragments);
    begin_wgmmas();
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) wgmma<T, false>(acc, fragments[slice], operand<false>(stage.b, slice));
    commit_wgmmas();
    wait_for_wgmmas<0>();  // The next step overwrites the fragments.
  } else {
    begin_wgmmas();
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
      wgmma<T, TransposedA, TransposedB>(acc, operand<TransposedA>(stage.a[warp / 4 * 64], slice),
                                         operand<TransposedB>(stage.b, slice));
    }
    commit_wgmmas();
    wait_for_wgmmas<1>();
  }
}

template <class Loader, class T = typename Loader::Element, class Ring = Shared<Loader>>
__global__ void __launch_bounds__(Ring::threads, Loader::shape.blocks_per_sm)
    any_major_kernel(const __grid_constant__ Loader loader) {
  Ring& ring = simt::hopper::shared_tiles<Ring>();
  RingCursor<Ring::size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;
  if (threadIdx.x < Ring::size) {
    ring.full[threadIdx.x].init(1);
    ring.empty[threadIdx.x].init(Ring::consumer_warps);
  }
  if (threadIdx.x == 32) loader.prefetch_maps();
  __syncthreads();

  if (warp >= Ring::consumer_warps) {
    if constexpr (Ring::borrows_registers) give_registers_back<56>();
    const int me = warp - Ring::consumer_warps;
    if (lane > 0 || me >= Ring::producer_warps) return;
    for (int index = blockIdx.x, turn = 0; index < loader.tiles; index += gridDim.x) {
      const auto tile = loader.locate(index);
      typename Loader::Walk walk(loader, tile);
      simt::wait_for_previous_kernel();  // As late as may be, so that the first tile is found meanwhile.
      for (int step = 0; step < tile.k_tiles; ++step, at.advance(), walk.advance()) {
        if (turn++ % Ring::producer_warps != me) continue;
        ring.empty[at.index].wait(at.parity ^ 1);
        ring.full[at.index].arrive_expecting(sizeof ring.stages[0]);
        walk.load(ring.stages[at.index], ring.full[at.index]);
      }
    }
  } else {
    if constexpr (Ring::borrows_registers) take_registers<224>();
    simt::wait_for_previous_kernel();
    for (int index = blockIdx.x; index < loader.tiles; index += gridDim.x) {
      const auto tile = loader.locate(index);
      std::int64_t rows[2];
      find_rows(rows, loader, tile, warp, lane);
      float acc[Loader::shape.n / 2] = {};
      pin(acc);
      with_majors<true, sizeof(T) == 2>(loader.transposed_a, loader.transposed_b, [&]<class A, class B>(A, B) {
        for (int step = 0; step < tile.k_tiles; ++step, at.advance()) {
          ring.full[at.index].wait(at.parity);
          multiply<T, A::value, B::value>(acc, ring.stages[at.index], warp, lane);
          if (step > 0 && lane == 0) ring.empty[at.previous()].arrive();
        }
        wait_for_wgmmas<0>();
      });
      pin(acc);
      if (tile.k_tiles > 0 && lane == 0) ring.empty[at.previous()].arrive();
      loader.store(tile, rows, 0, acc);
    }
  }
}
// [kernel]

/// With `spread`, blocks that could each have an SM ask for so much shared memory that no two share one.
template <class Loader>
void launch(const Loader& loader, const Context& context, bool spread, int period = 1) {
  const int sms = context.device.multiprocessors;
  const int blocks = persistent_blocks(loader.tiles, sms * Loader::shape.blocks_per_sm, period);
  const std::size_t least_bytes = spread && blocks <= sms ? context.device.shared_bytes_per_block * 3 / 5 : 0;
  simt::launch_dependent(any_major_kernel<Loader>, blocks, Shared<Loader>::threads,
                         std::max(sizeof(Shared<Loader>), least_bytes), context.stream, loader);
}

}  // namespace tierdnn::tier2::gemm::any_major
