/// @file
/// Matmul's rung `tma_store`: results leave as operands come, by TMA. Builds on gemm/7_warp_specialized.cuh.
///
/// @par Bottleneck
/// The tensor cores rest while the consumers store a tile, and those work out an address for every 16 bytes and wait
/// for memory to take it. Tiles are also taken row by row, so the blocks together stream all of B for a few rows of A.
/// @par Idea
/// A consumer only drops its results in shared memory, and goes on to the next tile while TMA carries them away. The
/// tiles are taken in an order that keeps their operands in the L2 cache.
/// @par Applies when
/// Half, bfloat16 or TF32, on compute capability 9.0. 16-bit operands are read in either major.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. Every block still fetches all its operands from the L2 cache for itself.
#include "tier2_optimized_cuda/matmul/sm90/stages.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tile_writer.cuh"

namespace tierdnn::tier2::matmul {
namespace tma_store {
namespace {

// [kernel]
constexpr int tile_m = 128, tile_n = 256, consumer_warps = 8;

struct Shared {
  using Stage = TmaStage<tile_m, tile_n>;
  static constexpr int size = stages_that_fit<Stage>(consumer_warps * 2 * sizeof(StagingBox));

  Stage stages[size];
  StagingBox boxes[consumer_warps][2];  ///< A warp fills one while TMA reads the other.
  Barrier full[size], empty[size];
};

/// Two warpgroups consume, and each computes 64 rows of every tile. One thread of the third produces.
template <class T>
__global__ void __launch_bounds__(3 * 128, 1) tma_store_kernel(const __grid_constant__ TmaGemm p) {
  Shared& ring = shared_tiles<Shared>();
  RingCursor<Shared::size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;
  if (threadIdx.x < Shared::size) {
    ring.full[threadIdx.x].init(1);
    ring.empty[threadIdx.x].init(consumer_warps);
  }
  if (threadIdx.x == 32) p.prefetch_maps();
  __syncthreads();
  simt::wait_for_previous_kernel();

  if (warp >= consumer_warps) {
    give_registers_back<40>();  // All threads start with 168, and the consumers need more.
    if (threadIdx.x > 32 * consumer_warps) return;
    for (int index = blockIdx.x; index < p.tiles; index += gridDim.x) {
      const TmaGemm::Tile tile = p.locate(index);
      for (int k_tile = tile.first_k_tile; k_tile < tile.first_k_tile + p.k_tiles; ++k_tile, at.advance()) {
        auto& [a, b] = ring.stages[at.index];
        ring.empty[at.index].wait(at.parity ^ 1);
        ring.full[at.index].arrive_expecting(sizeof a + sizeof b);
        load_rows<T>(a, p.a, ring.full[at.index], tile.batch, tile.m0, k_tile);
        load_rows<T>(b, p.b, ring.full[at.index], tile.batch, tile.n0, k_tile);
      }
    }
  } else {
    take_registers<232>();
    for (int index = blockIdx.x; index < p.tiles; index += gridDim.x) {
      const TmaGemm::Tile tile = p.locate(index);
      const TileWriter<T, 1, tile_n, 2> writer(p, ring.boxes[warp], tile, tile.m0 + 16 * warp);
      float acc[1][tile_n / 2] = {};
      pin_all(acc);
      with_majors<T>(p, [&](auto transposed_a, auto transposed_b) {
        for (int step = 0; step < p.k_tiles; ++step, at.advance()) {
          const auto& [a, b] = ring.stages[at.index];
          ring.full[at.index].wait(at.parity);
          start_products<T, transposed_a, transposed_b>(acc, a + warp / 4 * 64, b);
          wait_for_wgmmas<1>();  // The step before has finished with its stage.
          if (step > 0 && lane == 0) ring.empty[at.previous()].arrive();
        }
        wait_for_wgmmas<0>();
      });
      pin_all(acc);
      if (lane == 0) ring.empty[at.previous()].arrive();
      writer.store(acc);
    }
    if (lane == 0) wait_for_stores<0>();  // The block's shared memory must outlast them.
  }
}
// [kernel]

void launch(const TmaGemm& p, cudnnDataType_t type, const Context& context) {
  with_small_type(type, [&]<class T>() {
    simt::launch_dependent(tma_store_kernel<T>, std::min(p.tiles, context.device.multiprocessors), 3 * 128,
                           sizeof(Shared), context.stream, p);
  });
}

void schedule(const Matmul& p, Schedule& steps) { schedule_tma_gemm(p, {{{tile_m, tile_n}, launch}}, steps); }

}  // namespace
}  // namespace tma_store

Rungs tma_store_rungs() {
  return {make_rung<Matmul>({"tma_store", "results leave by TMA, and tiles are ordered for the L2 cache", 0, true},
                            tma_gemm_applies, tma_store::schedule)};
}

}  // namespace tierdnn::tier2::matmul
