/// @file
/// Matmul's rung `tma_fma`: plain floats, with Hopper's ring and no tensor cores. Builds on `tma_store`.
///
/// @par Bottleneck
/// An SM can start one instruction for each of its float units in a cycle, and no more. So in `double_buffered`, every
/// copy, address, barrier and read of shared memory takes the place of a multiply-add.
/// @par Idea
/// Leave the copies to TMA, and the registers that the producer does not need to the consumers. Each of their threads
/// can then keep 8 x 16 accumulators, and so makes 512 multiply-adds for every 24 reads.
/// @par Applies when
/// Float, on compute capability 9.0. Both operands are K-major, or are first copied to be so.
/// @par Numerics and ceiling
/// Deterministic, and nothing is rounded to TF32. The float units are the limit.
#include "tier2_optimized_cuda/matmul/sm90/stages.cuh"
#include "tier2_optimized_cuda/matmul/sm90/tile_writer.cuh"

namespace tierdnn::tier2::matmul {
namespace tma_fma {
namespace {

constexpr int tile_n = 128, consumer_warps = 8;

template <int TileM>
struct Shared {
  using Stage = TmaStage<TileM, tile_n>;
  static constexpr int size = stages_that_fit<Stage>(consumer_warps * 2 * sizeof(StagingBox));

  Stage stages[size];
  StagingBox boxes[consumer_warps][2];
  Barrier full[size], empty[size];
};

// [products]
/// One step, for the warp's 16 rows of each 64 from `a` on, and 64 columns from `b` on. The accumulators lie as wgmma
/// would leave them, so the same epilogue serves. Then 8 lanes read 8 rows, which the swizzle puts in different banks.
template <int Parts>
__device__ __forceinline__ void add_products(float (&acc)[Parts][32], const char (*a)[row_bytes],
                                             const char (*b)[row_bytes], int lane) {
  const int row = lane / 4, column = lane % 4 * 2;
#pragma unroll 2
  for (int byte = 0; byte < row_bytes; byte += 16) {
    const auto four_of = [&](const char* line, int swizzle) {
      return Vector<float, 4>::load(reinterpret_cast<const float*>(line + (byte ^ 16 * swizzle))).unpack();
    };
    Floats<4> rows[2 * Parts];
#pragma unroll
    for (int i = 0; i < 2 * Parts; ++i) rows[i] = four_of(a[i / 2 * 64 + i % 2 * 8 + row], row);
#pragma unroll
    for (int j = 0; j < 16; ++j) {
      const Floats<4> of_b = four_of(b[j / 2 * 8 + j % 2 + column], column + j % 2);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
#pragma unroll
        for (int i = 0; i < 2 * Parts; ++i) acc[i / 2][j / 2 * 4 + i % 2 * 2 + j % 2] += rows[i][k] * of_b[k];
      }
    }
  }
}
// [products]

template <int TileM>
__global__ void __launch_bounds__(3 * 128, 1) tma_fma_kernel(const __grid_constant__ TmaGemm p) {
  constexpr int size = Shared<TileM>::size;
  Shared<TileM>& ring = shared_tiles<Shared<TileM>>();
  RingCursor<size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;
  if (threadIdx.x < size) {
    ring.full[threadIdx.x].init(1);
    ring.empty[threadIdx.x].init(consumer_warps);
  }
  if (threadIdx.x == 32) p.prefetch_maps();
  __syncthreads();
  simt::wait_for_previous_kernel();

  if (warp >= consumer_warps) {
    give_registers_back<40>();
    if (threadIdx.x > 32 * consumer_warps) return;
    for (int index = blockIdx.x; index < p.tiles; index += gridDim.x) {
      const TmaGemm::Tile tile = p.locate(index);
      for (int k_tile = tile.first_k_tile; k_tile < tile.first_k_tile + p.k_tiles; ++k_tile, at.advance()) {
        auto& [a, b] = ring.stages[at.index];
        ring.empty[at.index].wait(at.parity ^ 1);
        ring.full[at.index].arrive_expecting(sizeof a + sizeof b);
        load_rows<Cell>(a, p.a, ring.full[at.index], tile.batch, tile.m0, k_tile);
        load_rows<Cell>(b, p.b, ring.full[at.index], tile.batch, tile.n0, k_tile);
      }
    }
  } else {
    take_registers<232>();
    const int row0 = warp % 4 * 16, column0 = warp / 4 * 64;
    for (int index = blockIdx.x; index < p.tiles; index += gridDim.x) {
      TmaGemm::Tile tile = p.locate(index);
      tile.n0 += column0;
      const TileWriter<float, TileM / 64, 64, 2> writer(p, ring.boxes[warp], tile, tile.m0 + row0);
      const bool has_work = tile.m0 + row0 < p.c.rows && tile.n0 < p.c.columns;
      float acc[TileM / 64][32] = {};
      for (int step = 0; step < p.k_tiles; ++step, at.advance()) {
        const auto& [a, b] = ring.stages[at.index];
        ring.full[at.index].wait(at.parity);
        if (has_work) add_products(acc, a + row0, b + column0, lane);
        __syncwarp();
        if (lane == 0) ring.empty[at.index].arrive();
      }
      if (has_work) writer.store(acc);
    }
    if (lane == 0) wait_for_stores<0>();
  }
}

template <int TileM>
void launch(const TmaGemm& p, cudnnDataType_t, const Context& context) {
  simt::launch_dependent(tma_fma_kernel<TileM>, std::min(p.tiles, context.device.multiprocessors), 3 * 128,
                         sizeof(Shared<TileM>), context.stream, p);
}

template <int TileM>
constexpr TmaKernel with_rows{{TileM, tile_n, 1, tuning::Tiling::fma}, launch<TileM>};

void schedule(const Matmul& p, Schedule& steps) { schedule_tma_gemm(p, {with_rows<256>, with_rows<192>}, steps); }

Support applies(const Matmul& p, const Context& context) {
  if (p.a.type != CUDNN_DATA_FLOAT) return decline("it takes only float");
  return fits_tma_gemm(p, context, longest_float_sum);
}

}  // namespace
}  // namespace tma_fma

Rungs tma_fma_rungs() {
  return {make_rung<Matmul>({"tma_fma", "TMA feeds threads that each keep 128 float accumulators"}, tma_fma::applies,
                            tma_fma::schedule)};
}

}  // namespace tierdnn::tier2::matmul
