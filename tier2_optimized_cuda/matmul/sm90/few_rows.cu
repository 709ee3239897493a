/// @file
/// Matmul's rung `few_rows`: the operands change places, for a model that decodes a few tokens at a time.
///
/// @par Bottleneck
/// With a few rows, all that counts is how fast B streams from memory. But a tile of 128 rows is nearly all padding,
/// which fills the ring, and tiles of 256 columns are too few for the SMs.
/// @par Idea
/// Compute the transpose, B^T A^T. A wgmma's 64 rows are then columns of B, and its columns, of which there may be as
/// few as 8, are A's rows. So a tile is narrow, a stage is nearly all B, and the ring keeps many loads in flight.
/// If the tiles are still too few, K is split as well.
/// @par Applies when
/// As `tma_store`. More than 64 rows take several tiles, each of which reads B again.
/// @par Numerics and ceiling
/// Deterministic. The limit is the time that it takes to read B once.
#include "tier2_optimized_cuda/common/fused_epilogue.cuh"
#include "tier2_optimized_cuda/matmul/sm90/stages.cuh"

namespace tierdnn::tier2::matmul {
namespace few_rows {
namespace {

constexpr int tile_n = 64, blocks_per_sm = 2;

template <int TileM>
struct Shared {
  using Stage = TmaStage<TileM, tile_n>;
  static constexpr int size = stages_that_fit<Stage>(0, blocks_per_sm);

  Stage stages[size];
  Barrier full[size], empty[size];
};

// [kernel]
/// A block computes one tile. A warpgroup consumes, and one thread of the warp after it produces.
template <class T, int TileM>
__global__ void __launch_bounds__(128 + 32, blocks_per_sm) few_rows_kernel(const __grid_constant__ TmaGemm p) {
  constexpr int size = Shared<TileM>::size, count = TileM / 2;
  Shared<TileM>& ring = shared_tiles<Shared<TileM>>();
  RingCursor<size> at;
  const int warp = uniform_warp_index(), lane = threadIdx.x % 32;
  const TmaGemm::Tile tile = p.locate(blockIdx.x);
  if (threadIdx.x < size) {
    ring.full[threadIdx.x].init(1);
    ring.empty[threadIdx.x].init(4);
  }
  if (threadIdx.x == 32) p.prefetch_maps();
  __syncthreads();
  simt::wait_for_previous_kernel();

  if (warp == 4) {
    if (lane > 0) return;
    for (int k_tile = tile.first_k_tile; k_tile < tile.first_k_tile + p.k_tiles; ++k_tile, at.advance()) {
      auto& [a, b] = ring.stages[at.index];
      ring.empty[at.index].wait(at.parity ^ 1);
      ring.full[at.index].arrive_expecting(sizeof a + sizeof b);
      load_rows<T>(b, p.b, ring.full[at.index], tile.batch, tile.n0, k_tile);
      load_rows<T>(a, p.a, ring.full[at.index], tile.batch, tile.m0, k_tile);
    }
    return;
  }

  // The usual places of accumulator i, with rows and columns exchanged.
  const auto m_of = [&](int i) { return tile.m0 + i / 4 * 8 + lane % 4 * 2 + i % 2; };
  const auto n_of = [&](int i) { return tile.n0 + 16 * warp + lane / 4 + i / 2 % 2 * 8; };
  const auto is_inside = [&](int i) {
    return m_of(i) >= tile.first_row && m_of(i) < p.c.rows && n_of(i) < p.c.columns;
  };
  // The kernel is so short that a load after the main loop would show, so the addends are fetched now.
  const auto fetch = [&](const Addend& addend, int i, bool exists) {
    return addend.scale != 0 && exists ? addend.values.at<T>(tile.batch, m_of(i), n_of(i)) : T{};
  };
  const T bias[] = {fetch(p.epilogue.bias, 0, n_of(0) < p.c.columns), fetch(p.epilogue.bias, 2, n_of(2) < p.c.columns)};
  T residual[count];
#pragma unroll
  for (int i = 0; i < count; ++i) residual[i] = fetch(p.epilogue.residual, i, is_inside(i));

  float acc[1][count] = {};
  pin_all(acc);
  const auto main_loop = [&](auto transposed_b) {
    for (int step = 0; step < p.k_tiles; ++step, at.advance()) {
      const auto& [a, b] = ring.stages[at.index];
      ring.full[at.index].wait(at.parity);
      start_products<T, transposed_b, false>(acc, b, a);  // B goes first.
      wait_for_wgmmas<1>();
      if (step > 0 && lane == 0) ring.empty[at.previous()].arrive();
    }
    wait_for_wgmmas<0>();
  };
  p.b.is_transposed ? main_loop(std::bool_constant < sizeof(T) == 2 > {}) : main_loop(std::false_type{});
  pin_all(acc);

  const auto each = [&](const auto& step) {
#pragma unroll
    for (int i = 0; i < count; ++i) step(acc[0][i], i);
  };
  const LayerEpilogue& then = p.epilogue;
  const auto add_residual = [&](float& value, int i) { value += then.residual.scale * widen(residual[i]); };
  each([&](float& value, int i) { value = then.alpha * value + then.bias.scale * widen(bias[i / 2 % 2]); });
  if (then.adds_residual_first()) each(add_residual);
  then.activate<count>(acc[0]);
  if (then.residual_is_last) each(add_residual);
  each([&](float value, int i) {
    if (is_inside(i)) store_as<T>(p.c.data, p.c.element_bytes == 4, p.c.offset(tile.c_batch, m_of(i), n_of(i)), value);
  });
}
// [kernel]

template <int TileM>
void launch(const TmaGemm& p, cudnnDataType_t type, const Context& context) {
  with_small_type(type, [&]<class T>() {
    simt::launch_dependent(few_rows_kernel<T, TileM>, p.tiles, 128 + 32, sizeof(Shared<TileM>), context.stream, p);
  });
}

template <int TileM>
constexpr TmaKernel with_rows{{TileM, tile_n, 1, tuning::Tiling::swapped}, launch<TileM>};

void schedule(const Matmul& p, Schedule& steps) {
  schedule_tma_gemm(p, {with_rows<8>, with_rows<32>, with_rows<64>}, steps);
}

}  // namespace
}  // namespace few_rows

Rungs few_rows_rungs() {
  return {make_rung<Matmul>({"few_rows", "the operands change places, so that a few rows fill a tile", 0, true},
                            tma_gemm_applies, few_rows::schedule)};
}

}  // namespace tierdnn::tier2::matmul
