/// @file
/// Convolution's `tap_reuse` rung, for fprop and dgrad: one load of the source serves a whole row of taps.
///
/// @par Bottleneck
/// The hopper rung fetches each pixel from the L2 cache once for every tap. With few filters that takes longer than
/// the products, and `wgmma` is slow at such narrow tiles too, since it reads 64 rows of A for each of them.
/// @par Idea
/// Along a row, the pixels under one tap are those under the tap before it, moved on by one. So load one *strip* of
/// pixels, and give `wgmma` a descriptor that starts a row further down for each tap. The strip is B, which may be 256
/// wide, and 64 filters are A. As in matmul's `ping_pong`, two consumers take turns at whole tiles.
/// @par Applies when
/// As hopper, with windows that are one pixel apart along a row, as dgrad's always are, and with no residual.
/// @par Numerics and ceiling
/// Those of hopper. Each row of the image wastes a window or so, which matters on small images. K is never split.
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/convolution/common/repair.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/store_swapped.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/strip_positions.cuh"
#include "tier2_optimized_cuda/convolution/implicit_gemm/sm90/tensor_maps.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

namespace tierdnn::tier2::hopper {
namespace {
namespace tap_reuse_fprop {

constexpr int tile_filters = 64, consumer_warps = 8;
constexpr std::array widths{256, 224, 192, 160};

struct Params {
  struct Tile {
    int first_window, first_filter, group;  ///< The filter counts within its group.
    Point phase, taps;
    int strips;
  };

  __device__ Tile locate(int index) const {
    const auto [plain_index, phase] = p.windows.by_phases.unflatten(index);
    const auto [window_tile, at] = by_tiles.unflatten(plain_index);
    const Point taps = p.windows.taps(phase);
    return {
        window_tile * width, at.w * tile_filters, at.h, phase, taps, taps.w > 0 ? taps.d * taps.h * steps_per_tap : 0};
  }

  __device__ std::int64_t result_offset(const Tile& tile, int column) const {
    const Pair window = padded[tile.first_window + column];
    return window.at.w < p.windows.across.positions ? p.row_offset(window, tile.phase) : -1;
  }

  WindowMap source;
  CUtensorMap filters;
  FpropGemm p;
  Windows padded;
  PointDivmod by_tiles;
  int width, tiles, steps_per_tap;
};

// [kernel]
/// Strips and weights are used up at different rates, so each has a ring of its own.
template <int Width>
struct Shared {
  using Strip = char[Width + longest_reach][row_bytes];
  using Weights = char[tile_filters][row_bytes];
  static constexpr int strip_stages = 3;
  static constexpr int weight_stages =
      gemm::stages_that_fit<Weights>(strip_stages * sizeof(Strip) + consumer_warps * sizeof(Patch));

  Strip strips[strip_stages];
  Weights weights[weight_stages];
  Patch patches[consumer_warps];
  Barrier strip_full[strip_stages], strip_empty[strip_stages], weights_full[weight_stages],
      weights_empty[weight_stages];
  Barrier turn[2];  ///< Opens when a consumer may start its next main loop.
};

template <class T, int Width>
__global__ void __launch_bounds__(3 * 128, 1) tap_reuse_fprop_kernel(const __grid_constant__ Params params) {
  using Rings = Shared<Width>;
  constexpr int tile_k = row_bytes / sizeof(T);
  Rings& rings = shared_tiles<Rings>();
  gemm::RingCursor<Rings::strip_stages> strip;
  gemm::RingCursor<Rings::weight_stages> weights;
  const FpropGemm& p = params.p;
  const int thread = threadIdx.x, warp = gemm::uniform_warp_index(), lane = thread % 32;
  if (thread < Rings::strip_stages) rings.strip_full[thread].init(1), rings.strip_empty[thread].init(4);
  if (thread < Rings::weight_stages) rings.weights_full[thread].init(1), rings.weights_empty[thread].init(4);
  if (thread < 2) rings.turn[thread].init(4);
  if (thread == 32) prefetch(params.source.map), prefetch(params.filters);
  __syncthreads();
  simt::wait_for_previous_kernel();

  if (warp >= consumer_warps) {
    give_registers_back<56>();
    if (thread > 32 * consumer_warps) return;
    for (int index = blockIdx.x; index < params.tiles; index += gridDim.x) {
      const Params::Tile tile = params.locate(index);
      const auto [n, at] = params.padded[tile.first_window];
      Point row_of_taps{};
      for (int i = 0, c = 0; i < tile.strips; ++i, strip.advance()) {
        Point offset = p.windows.offset(tile.phase, row_of_taps);
        offset.w = 0;
        rings.strip_empty[strip.index].wait(strip.parity ^ 1);
        rings.strip_full[strip.index].arrive_expecting((Width + p.windows.across.reach) * row_bytes);
        params.source.load(rings.strips[strip.index], rings.strip_full[strip.index], tile.group * p.groups.sources + c,
                           n, p.windows.start(at), offset);

        for (Point tap = row_of_taps; tap.w < tile.taps.w; ++tap.w, weights.advance()) {
          Barrier& full = rings.weights_full[weights.index];
          rings.weights_empty[weights.index].wait(weights.parity ^ 1);
          full.arrive_expecting(sizeof rings.weights[0]);
          const int k = tile.first_filter, number = flatten(p.windows.tap(tile.phase, tap), p.filters.size());
          const bool transposed = p.transposed.filters;
          load_box(rings.weights[weights.index], params.filters, full, transposed ? k : c, transposed ? c : k, number,
                   tile.group);
        }
        c += tile_k;
        if (c >= p.groups.sources) c = 0, row_of_taps = next_point(row_of_taps, {tile.taps.d, tile.taps.h, 1});
      }
    }
  } else {
    take_registers<224>();
    const int me = warp / 4;
    for (int index = blockIdx.x, round = 0; index < params.tiles; index += gridDim.x, ++round) {
      const Params::Tile tile = params.locate(index);
      if (round % 2 != me) {
        strip.skip(tile.strips);
        weights.skip(tile.strips * tile.taps.w);
        continue;
      }
      float acc[Width / 2] = {};
      pin(acc);
      rings.turn[me].wait((round / 2 + 1 - me) % 2);  // Consumer 0 starts with the round before the first.
      gemm::with_majors<sizeof(T) == 2, false>(p.transposed.filters, false, [&]<class A>(A, auto) {
        for (int step = 0, s = 0; step < tile.strips * tile.taps.w; ++step, weights.advance()) {
          // The swizzle depends on the address alone, so a tile may start at any row of the strip.
          const char* pixels = rings.strips[strip.index][p.windows.across.offset(tile.phase.w, s)];
          if (s == 0) rings.strip_full[strip.index].wait(strip.parity);
          rings.weights_full[weights.index].wait(weights.parity);
          begin_wgmmas();
#pragma unroll
          for (int slice = 0; slice < 4; ++slice) {
            wgmma<T, A::value, false>(acc, operand<A::value>(rings.weights[weights.index], slice),
                                      operand<false>(pixels, slice));
          }
          commit_wgmmas();
          wait_for_wgmmas<1>();
          if (lane == 0 && step > 0) rings.weights_empty[weights.previous()].arrive();
          if (lane == 0 && step > 0 && s == 0) rings.strip_empty[strip.previous()].arrive();
          if (++s == tile.taps.w) s = 0, strip.advance();
        }
        if (lane == 0) rings.turn[1 - me].arrive();
        wait_for_wgmmas<0>();
      });
      pin(acc);
      if (lane == 0 && tile.strips > 0) rings.weights_empty[weights.previous()].arrive();
      if (lane == 0 && tile.strips > 0) rings.strip_empty[strip.previous()].arrive();

      gemm::Output output = p.output;
      output.N = (tile.group + 1) * p.groups.results;
      store_swapped<T>(acc, output, tile.group * p.groups.results + tile.first_filter + warp % 4 * 16,
                       rings.patches[warp], [&](int column) { return params.result_offset(tile, column); });
    }
  }
}
// [kernel]

void schedule_strips(const ConvProblem& problem, Schedule& schedule) {
  const Context& context = schedule.context;
  const int bytes = size_of(problem.type);
  const FpropGemm p(problem, schedule, {.filters = bytes == 2});
  const Windows padded = with_spare_columns(p.windows, p.source.N, p.source.W);
  const int filter_tiles = simt::divide_up(p.groups.results, tile_filters);
  const int steps_per_tap = simt::divide_up(p.groups.sources * bytes, row_bytes);
  const int tiles_each = filter_tiles * p.groups.count * p.windows.phases();
  const tuning::TileChoice choice = tuning::cheapest_strip(
      context.device, widths,
      {.windows = padded.count,
       .tiles_each = tiles_each,
       .steps = p.taps_per_phase() * steps_per_tap,
       .longest = 1.0 * p.windows.most_taps() * steps_per_tap,
       .taps_across = 1.0 * p.filters.W / p.windows.across.phases,
       .bytes = problem.bytes(),
       .filters = 1.0 * p.groups.results / filter_tiles,
       .result_bytes = p.result.element_bytes,
       .stores = p.output.column_stride > 1                                ? tuning::Stores::columns
                 : p.output.has_vectors && p.result.element_bytes == bytes ? tuning::Stores::rows
                                                                           : tuning::Stores::scalars,
       .rows = awkward_rows(p)});

  schedule.add(choice.main_loop_cost, [&] {
    const int width = widths[choice.tile], tiles = simt::divide_up(padded.count, width) * tiles_each;
    const int blocks = gemm::persistent_blocks(tiles, context.device.multiprocessors, p.windows.phases());
    with_small_type(problem.type, [&]<class T>() {
      const Params params{WindowMap::of<T>(p.source, padded, width + padded.across.reach),
                          map_of_filters<T>(p, tile_filters),
                          p,
                          padded,
                          Point{1, p.groups.count, filter_tiles},
                          width,
                          tiles,
                          steps_per_tap};
      with_index<widths.size()>(choice.tile, [&]<int I>() {
        simt::launch_dependent(tap_reuse_fprop_kernel<T, widths[I]>, blocks, 3 * 128, sizeof(Shared<widths[I]>),
                               context.stream, params);
      });
    });
  });
  interleave_phases(p, problem, schedule);
  gemm::keep_wgmma_for_hopper(schedule);
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  (reads_next_group(problem) ? with_repair<schedule_strips> : schedule_strips)(problem, schedule);
}

Support applies(const ConvProblem& problem, const Context& context) {
  if (problem.pass == Pass::wgrad) return decline("wgrad has a kernel of its own");
  if (problem.epilogue.residual_scale != 0) return decline("it adds no residual");
  return first_objection({can_make_strips(problem, context), problem.sums_are_short()});
}

}  // namespace tap_reuse_fprop
}  // namespace
}  // namespace tierdnn::tier2::hopper

namespace tierdnn::tier2 {

extern constexpr Solver tap_reuse_solver{.applies = hopper::tap_reuse_fprop::applies,
                                         .schedule = hopper::tap_reuse_fprop::schedule_pass,
                                         .takes_depth = true};

Rungs tap_reuse_fprop_rungs() {
  const RungInfo info{"tap_reuse", "one strip of pixels in shared memory serves a whole row of taps", 0, true};
  return join({fprop_rungs(tap_reuse_solver, info, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM),
               dgrad_rungs(tap_reuse_solver, info)});
}

}  // namespace tierdnn::tier2
