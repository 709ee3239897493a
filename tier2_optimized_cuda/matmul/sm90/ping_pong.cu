/// @file
/// Matmul's rung `ping_pong`: one consumer's epilogue hides behind the other's main loop. Builds on `multicast`.
///
/// @par Bottleneck
/// Both consumers reach their epilogue together, and the tensor cores rest until it ends. A transformer's K can be as
/// short as twelve steps, and a GELU then takes a third as long as the products.
/// @par Idea
/// Give each consumer whole tiles of its own, and let them take turns at the tensor cores. The producer loads the
/// tiles one after another, as before. While one consumer multiplies, the other adds its bias, activates and stores.
/// @par Applies when
/// As `tma_store`.
/// @par Numerics and ceiling
/// Deterministic. A tile must fit in one warpgroup's registers, so it is smaller, and more is loaded for each product.
/// Where K is long and the epilogue counts for little, `multicast` is therefore faster.
#include "tier2_optimized_cuda/matmul/sm90/stages.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tile_writer.cuh"

namespace tierdnn::tier2::matmul {
namespace ping_pong {
namespace {

constexpr int consumer_warps = 8, pair = 2;

// [kernel]
template <int TileM, int TileN>
struct Shared {
  using Stage = TmaStage<TileM, TileN>;
  static constexpr int boxes_per_warp = TileN == 192 ? 1 : 2;  ///< A second would cost the wider tile a stage.
  static constexpr int size = stages_that_fit<Stage>(consumer_warps * boxes_per_warp * sizeof(StagingBox));

  Stage stages[size];
  StagingBox boxes[consumer_warps][boxes_per_warp];
  Barrier full[size], empty[size];
  Barrier turn[2];  ///< Opens when a consumer may start its next main loop.
};

template <class T, int TileM, int TileN>
__global__ void __launch_bounds__(3 * 128, 1) ping_pong_kernel(const __grid_constant__ TmaGemm p) {
  using Ring = Shared<TileM, TileN>;
  constexpr int size = Ring::size;
  Ring& ring = shared_tiles<Ring>();
  RingCursor<size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;
  const int rank = cluster_rank(), cluster = blockIdx.x / pair, clusters = gridDim.x / pair;
  if (threadIdx.x < size) {
    ring.full[threadIdx.x].init(1);
    ring.empty[threadIdx.x].init(pair * 4);  // Only one consumer of each block uses a stage.
  }
  if (threadIdx.x < 2) ring.turn[threadIdx.x].init(4);
  if (threadIdx.x == 32) p.prefetch_maps();
  sync_cluster();
  simt::wait_for_previous_kernel();

  if (warp >= consumer_warps) {
    give_registers_back<24>();
    if (threadIdx.x > 32 * consumer_warps) return;
    for (int index = cluster; index < p.tiles; index += clusters) {
      const TmaGemm::Tile tile = p.locate(index, rank);
      for (int k_tile = tile.first_k_tile; k_tile < tile.first_k_tile + p.k_tiles; ++k_tile, at.advance()) {
        auto& [a, b] = ring.stages[at.index];
        ring.empty[at.index].wait(at.parity ^ 1);
        ring.full[at.index].arrive_expecting(sizeof a + sizeof b);
        load_rows<T>(a, p.a, ring.full[at.index], tile.batch, tile.m0, k_tile);
        load_rows<T, pair>(b, p.b, ring.full[at.index], tile.batch, tile.n0, k_tile, rank);
      }
    }
    for (int i = 0; i < size; ++i, at.advance()) ring.empty[at.index].wait(at.parity ^ 1);
  } else {
    take_registers<240>();
    const int me = warp / 4;
    int turn_parity = 1 - me;  // Consumer 0 starts by waiting for the round before the first, which passes at once.
    if (me == 1) at.skip(p.k_tiles);
    for (int index = cluster + me * clusters; index < p.tiles; index += 2 * clusters, turn_parity ^= 1) {
      const TmaGemm::Tile tile = p.locate(index, rank);
      const TileWriter<T, TileM / 64, TileN, Ring::boxes_per_warp> writer(p, ring.boxes[warp], tile,
                                                                          tile.m0 + warp % 4 * 16);
      float acc[TileM / 64][TileN / 2] = {};
      pin_all(acc);
      ring.turn[me].wait(turn_parity);
      with_majors<T>(p, [&](auto transposed_a, auto transposed_b) {
        for (int step = 0; step < p.k_tiles; ++step, at.advance()) {
          const auto& [a, b] = ring.stages[at.index];
          ring.full[at.index].wait(at.parity);
          start_products<T, transposed_a, transposed_b>(acc, a, b);
          wait_for_wgmmas<1>();
          if (step > 0 && lane < pair) arrive_in_block(lane, ring.empty[at.previous()]);
        }
        if (lane == 0) ring.turn[1 - me].arrive();  // The other's first step queues up behind this one's last.
        wait_for_wgmmas<0>();
      });
      pin_all(acc);
      if (lane < pair) arrive_in_block(lane, ring.empty[at.previous()]);
      at.skip(p.k_tiles);  // Over the other's stages.
      writer.store(acc);
    }
    if (lane == 0) wait_for_stores<0>();
  }
}
// [kernel]

template <int TileM, int TileN>
void launch(const TmaGemm& p, cudnnDataType_t type, const Context& context) {
  with_small_type(type, [&]<class T>() {
    launch_clusters(ping_pong_kernel<T, TileM, TileN>, std::min(p.tiles, context.device.multiprocessors / pair), pair,
                    3 * 128, sizeof(Shared<TileM, TileN>), context.stream, p);
  });
}

template <int TileM, int TileN>
constexpr TmaKernel with_tile{{TileM, TileN, pair, tuning::Tiling::ping_pong}, launch<TileM, TileN>};

void schedule(const Matmul& p, Schedule& steps) {
  schedule_tma_gemm(p, {with_tile<128, 192>, with_tile<128, 128>, with_tile<64, 192>}, steps);
}

}  // namespace
}  // namespace ping_pong

Rungs ping_pong_rungs() {
  return {make_rung<Matmul>({"ping_pong", "one consumer's epilogue hides behind the other's products", 0, true},
                            tma_gemm_applies, ping_pong::schedule)};
}

}  // namespace tierdnn::tier2::matmul
