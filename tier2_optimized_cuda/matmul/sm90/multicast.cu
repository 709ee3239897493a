/// @file
/// Matmul's rung `multicast`: two blocks share their loads of B. Builds on `tma_store`.
///
/// @par Bottleneck
/// Each block asks the L2 cache for 48 KiB in every step, although its neighbour asks for the same columns of B. The
/// hardware merges two such requests only if they happen to come together.
/// @par Idea
/// Launch blocks in *clusters* of two, with tiles that lie above each other and so need the same columns of B. Each
/// asks for half of those, and TMA delivers them to both. A block then asks for 32 KiB. Since a load writes to both
/// blocks, a stage is free only when the consumers of both have finished with it.
/// @par Applies when
/// As `tma_store`.
/// @par Numerics and ceiling
/// Deterministic. The main loop now runs at the tensor cores' pace, but they still rest during every epilogue.
#include "tier2_optimized_cuda/matmul/sm90/stages.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tile_writer.cuh"

namespace tierdnn::tier2::matmul {
namespace multicast {
namespace {

constexpr int pair = 2;

/// There is a consumer for every 64 rows.
template <int TileM, int TileN>
struct Shared {
  using Stage = TmaStage<TileM, TileN>;
  static constexpr int consumer_warps = TileM / 16, boxes_per_warp = TileM == 128 ? 2 : 1;
  static constexpr int size = stages_that_fit<Stage>(consumer_warps * boxes_per_warp * sizeof(StagingBox));

  Stage stages[size];
  StagingBox boxes[consumer_warps][boxes_per_warp];
  Barrier full[size], empty[size];
};

// [kernel]
template <class T, int TileM, int TileN>
__global__ void __launch_bounds__(2 * TileM + 128, 1) multicast_kernel(const __grid_constant__ TmaGemm p) {
  using Ring = Shared<TileM, TileN>;
  constexpr int consumer_warps = Ring::consumer_warps;
  Ring& ring = shared_tiles<Ring>();
  RingCursor<Ring::size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;
  const int rank = cluster_rank(), cluster = blockIdx.x / pair, clusters = gridDim.x / pair;
  if (threadIdx.x < Ring::size) {
    ring.full[threadIdx.x].init(1);
    ring.empty[threadIdx.x].init(pair * consumer_warps);
  }
  if (threadIdx.x == 32) p.prefetch_maps();
  sync_cluster();  // The other block has started, and its barriers are ready.
  simt::wait_for_previous_kernel();

  if (warp >= consumer_warps) {
    give_registers_back<40>();
    if (threadIdx.x > 32 * consumer_warps) return;
    for (int index = cluster; index < p.tiles; index += clusters) {
      const TmaGemm::Tile tile = p.locate(index, rank);
      for (int k_tile = tile.first_k_tile; k_tile < tile.first_k_tile + p.k_tiles; ++k_tile, at.advance()) {
        auto& [a, b] = ring.stages[at.index];
        ring.empty[at.index].wait(at.parity ^ 1);
        ring.full[at.index].arrive_expecting(sizeof a + sizeof b);  // Half of b comes from the other block's load.
        load_rows<T>(a, p.a, ring.full[at.index], tile.batch, tile.m0, k_tile);
        load_rows<T, pair>(b, p.b, ring.full[at.index], tile.batch, tile.n0, k_tile, rank);
      }
    }
    // This block must stay until the other's consumers have arrived at its barriers for the last time.
    for (int i = 0; i < Ring::size; ++i, at.advance()) ring.empty[at.index].wait(at.parity ^ 1);
  } else {
    take_registers<TileM == 128 ? 232 : 152>();
    for (int index = cluster; index < p.tiles; index += clusters) {
      const TmaGemm::Tile tile = p.locate(index, rank);
      const TileWriter<T, 1, TileN, Ring::boxes_per_warp> writer(p, ring.boxes[warp], tile, tile.m0 + 16 * warp);
      float acc[1][TileN / 2] = {};
      pin_all(acc);
      with_majors<T>(p, [&](auto transposed_a, auto transposed_b) {
        for (int step = 0; step < p.k_tiles; ++step, at.advance()) {
          const auto& [a, b] = ring.stages[at.index];
          ring.full[at.index].wait(at.parity);
          start_products<T, transposed_a, transposed_b>(acc, a + warp / 4 * 64, b);
          wait_for_wgmmas<1>();
          if (step > 0 && lane < pair) arrive_in_block(lane, ring.empty[at.previous()]);  // A lane tells each block.
        }
        wait_for_wgmmas<0>();
      });
      pin_all(acc);
      if (lane < pair) arrive_in_block(lane, ring.empty[at.previous()]);
      writer.store(acc);
    }
    if (lane == 0) wait_for_stores<0>();
  }
}
// [kernel]

template <int TileM, int TileN>
void launch(const TmaGemm& p, cudnnDataType_t type, const Context& context) {
  with_small_type(type, [&]<class T>() {
    launch_clusters(multicast_kernel<T, TileM, TileN>, std::min(p.tiles, context.device.multiprocessors / pair), pair,
                    2 * TileM + 128, sizeof(Shared<TileM, TileN>), context.stream, p);
  });
}

template <int TileM, int TileN>
constexpr TmaKernel with_tile{{TileM, TileN, pair}, launch<TileM, TileN>};

/// With a choice of tiles, fewer SMs are left idle in the last round.
void schedule(const Matmul& p, Schedule& steps) {
  schedule_tma_gemm(p, {with_tile<128, 256>, with_tile<192, 192>}, steps);
}

}  // namespace
}  // namespace multicast

Rungs multicast_rungs() {
  return {make_rung<Matmul>({"multicast", "two blocks of a cluster share their loads of B", 0, true}, tma_gemm_applies,
                            multicast::schedule)};
}

}  // namespace tierdnn::tier2::matmul
