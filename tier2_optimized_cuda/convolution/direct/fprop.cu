/// @file
/// The `direct` rung's fprop and dgrad: a halo tile, and a tile of accumulators in each thread.
///
/// @par Bottleneck
/// The halo rung spends far more instructions on loading and looping than on multiplying. It reads two words of shared
/// memory for each multiply-add, and loads each halo again for every filter.
/// @par Idea
/// Give a thread four windows and up to eight filters, and read four channels at a time. Twelve reads then serve 128
/// multiply-adds. Each row of the block's threads takes other filters over the same halo.
/// @par Applies when
/// Float, half or bfloat16, and a tile's halo fits in shared memory. Any groups and strides. It needs no workspace.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. With many channels a halo fills shared memory, and leaves room for few
/// filters.
#include "tier2_optimized_cuda/convolution/common/solver.cuh"
#include "tier2_optimized_cuda/convolution/direct/halo_tile.cuh"
#include "tier2_optimized_cuda/tuning/convolution.hpp"

namespace tierdnn::tier2 {
namespace {

constexpr int most_threads = 256, windows_per_thread = 4;

struct Params {
  Windows windows;
  HaloTiling tiling;
  Image source, filters, result;
  FusedEpilogue epilogue;
  std::int64_t group_stride;  ///< Of the filters.
  int inputs, outputs;        ///< The channels of one group.
  int rows;                   ///< Of threads, in all blocks of a tile: one for each phase and few filters.
  int most_taps;
  int vectors;  ///< How many vectors of four source channels are in shared memory at a time.
};

// [kernel]
/// The grid is tiles by rows of threads by groups.
template <class T, int Filters>
__global__ void __launch_bounds__(most_threads) direct_fprop_kernel(const __grid_constant__ Params p) {
  const WindowAxis &down = p.windows.down, &across = p.windows.across;
  const Box& halo = p.tiling.halo;
  const int row = blockIdx.y * blockDim.y + threadIdx.y, group = blockIdx.z;
  const int phase_across = row % across.phases, phase_down = row / across.phases % down.phases;
  const int first_output = row / p.windows.phases() * Filters;
  const int R = row < p.rows ? down.taps[phase_down] : 0, S = across.taps[phase_across];
  const Point first = p.tiling.first_window(blockIdx.x);
  const auto window = [&](int i) { return p.tiling.tile.divisor.unflatten(i * blockDim.x + threadIdx.x); };
  float4* const pixels = simt::dynamic_shared<float4>();
  float4* const weights = pixels + p.vectors * (halo.count + threadIdx.y * p.most_taps * Filters);

  Image filters = p.filters;
  filters.data = static_cast<T*>(filters.data) + group * p.group_stride;

  int corners[windows_per_thread];
  for (int i = 0; i < windows_per_thread; ++i) corners[i] = halo.index(window(i).at * p.tiling.stride);
  float acc[windows_per_thread][Filters] = {};

  for (int c = 0; c < p.inputs; c += 4 * p.vectors) {
    const int vectors = min(p.vectors, simt::divide_up(p.inputs - c, 4));
    __syncthreads();  // Nobody still reads the last channels.
    for (int i = threadIdx.x; i < R * S * vectors * Filters; i += blockDim.x) {
      const int output = first_output + i % Filters, vector = i / Filters % vectors, tap = i / Filters / vectors;
      weights[i] = four_channels<T>(filters, output, c + 4 * vector, output < p.outputs ? p.inputs : 0,
                                    down.tap(phase_down, tap / S), across.tap(phase_across, tap % S));
    }
    load_boxes<T>(pixels, halo, vectors, p.source, p.tiling.first_pixel(first), group * p.inputs + c,
                  (group + 1) * p.inputs);
    __syncthreads();

    const float4* weight = weights;
    for (int r = 0; r < R; ++r) {
      for (int s = 0; s < S; ++s) {
        const float4* shifted = pixels + halo.index({0, down.offset(phase_down, r), across.offset(phase_across, s)});
#pragma unroll 2
        for (int vector = 0; vector < vectors; ++vector, shifted += halo.count, weight += Filters) {
#pragma unroll
          for (int i = 0; i < windows_per_thread; ++i) {
            const float4 x = shifted[corners[i]];
#pragma unroll
            for (int k = 0; k < Filters; ++k) {
              const float4 w = weight[k];  // The same for the whole warp, so it is broadcast.
              acc[i][k] = acc[i][k] + x.x * w.x + x.y * w.y + x.z * w.z + x.w * w.w;
            }
          }
        }
      }
    }
  }

#pragma unroll
  for (int i = 0; i < windows_per_thread; ++i) {
    const Point at = first + window(i).at;
    const int h = down.result_pixel(at.h, phase_down), w = across.result_pixel(at.w, phase_across);
    if (window(i).outer > 0 || at.d >= p.result.N || !p.result.contains(h, w)) continue;
#pragma unroll
    for (int k = 0; k < Filters; ++k) {
      if (first_output + k >= p.outputs) break;
      p.result.store<T>(at.d, group * p.outputs + first_output + k, h, w, acc[i][k], p.epilogue);
    }
  }
}
// [kernel]

struct Plan {
  double cost = Schedule::no_estimate;  ///< If nothing fits.
  int filters, rows, vectors;
  Point tile;
  dim3 grid, block;
};

/// Tries each number of filters for a thread with each shape of block.
Plan cheapest_plan(const ConvProblem& problem, const Windows& windows, const tuning::Device& device) {
  const Convolution& conv = problem.conv;
  const int all_vectors = simt::divide_up(problem.source().C / conv.groups, 4);
  const int outputs = problem.result().C / conv.groups;
  Plan best;
  for (const int filters : {1, 4, 8}) {
    if ((filters == 1) != (outputs == 1)) continue;
    const int all_rows = simt::divide_up(outputs, filters) * windows.phases();
    for (const int most_rows : {8, 4, 2, 1}) {
      const int rows = even_piece(all_rows, most_rows);
      const Point tile = HaloTiling::tile_size(windows, conv.N, most_threads / most_rows * windows_per_thread);
      const int row_warps = simt::divide_up(static_cast<int>(volume(tile)), 32 * windows_per_thread);
      const auto loads = HaloTiling::halo_pixels(windows, tile) + std::int64_t{rows} * windows.most_taps() * filters;
      const dim3 grid(volume(HaloTiling::tile_counts(windows, conv.N, tile)), simt::divide_up(all_rows, rows),
                      conv.groups);
      if (loads > shared_vectors || std::max(grid.y, grid.z) > simt::max_grid_height) continue;

      const int vectors = even_piece(all_vectors, shared_vectors / static_cast<int>(loads));
      const double cost = tuning::direct_fprop(device, 1.0 * grid.x * grid.y * grid.z,
                                               {.warps = row_warps * rows,
                                                .filters = filters,
                                                .steps = 1.0 * all_vectors * conv.R.h * conv.R.w / windows.phases(),
                                                .loads = 1.0 * all_vectors * loads,
                                                .rounds = 1.0 * all_vectors / vectors});
      if (cost < best.cost) best = {cost, filters, all_rows, vectors, tile, grid, dim3(32 * row_warps, rows)};
    }
  }
  return best;
}

void schedule_direct(const ConvProblem& problem, Schedule& schedule) {
  const Convolution& conv = problem.conv;
  const Context& context = schedule.context;
  const Windows windows(problem);
  const Plan plan = cheapest_plan(problem, windows, context.device);
  schedule.add(tuning::launch_microseconds + std::max(plan.cost, tuning::memory(context.device, problem.bytes())), [&] {
    const Params p{.windows = windows,
                   .tiling = {windows, conv.N, plan.tile},
                   .source = problem.source(),
                   .filters = problem.pass == Pass::fprop ? problem.w : problem.w.swapped(),
                   .result = problem.result(),
                   .epilogue = problem.epilogue,
                   .group_stride = conv.Kg * problem.w.stride_n,
                   .inputs = problem.source().C / conv.groups,
                   .outputs = problem.result().C / conv.groups,
                   .rows = plan.rows,
                   .most_taps = windows.most_taps(),
                   .vectors = plan.vectors};
    const int shared = plan.vectors * (p.tiling.halo.count + plan.block.y * p.most_taps * plan.filters);
    with_small_type(problem.type, [&]<class T>() {
      const auto kernel = plan.filters == 1   ? direct_fprop_kernel<T, 1>
                          : plan.filters == 4 ? direct_fprop_kernel<T, 4>
                                              : direct_fprop_kernel<T, 8>;
      simt::launch(kernel, plan.grid, plan.block, shared * sizeof(float4), context.stream, p);
    });
  });
}

Support applies(const ConvProblem& problem, const Context& context) {
  if (const Support support = phases_fit(problem); support.reason_to_decline) return support;
  if (problem.conv.groups > simt::max_grid_height) return decline("too many groups for one grid");
  const bool fits = std::isfinite(cheapest_plan(problem, Windows(problem), context.device).cost);
  return fits ? problem.sums_are_short() : decline("a tile's halo and filters do not fit in one block");
}

}  // namespace

Rungs direct_fprop_rungs() {
  const Solver solver{applies, schedule_direct};
  const RungInfo info{"direct", "several filters slide over a halo tile, with 32 accumulators a thread"};
  return join({fprop_rungs(solver, info, CUDNN_CONVOLUTION_FWD_ALGO_DIRECT),
               dgrad_rungs(solver, info, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0)});
}

}  // namespace tierdnn::tier2
