/// @file
/// The `direct` rung's wgrad.
///
/// @par Bottleneck
/// A tier 1 thread sums over the whole batch for one weight. For every multiply-add it finds a window, tests the
/// padding, works out two addresses and loads both factors.
/// @par Idea
/// Turn fprop round: a thread stays on one tap of 4 x 4 channels, and halo tiles of x and tiles of dy slide past it.
/// Blocks share out the tiles, as split-K does.
/// @par Applies when
/// Float, half or bfloat16, and a tile's halo fits in shared memory. Any groups and strides. The workspace holds the
/// partial sums.
/// @par Numerics and ceiling
/// Deterministic, with float accumulators. Two reads of shared memory serve 16 multiply-adds, so its bandwidth is the
/// limit.
#include "tier2_optimized_cuda/convolution/common/partial_sums.cuh"
#include "tier2_optimized_cuda/convolution/common/solver.cuh"
#include "tier2_optimized_cuda/convolution/direct/halo_tile.cuh"
#include "tier2_optimized_cuda/tuning/convolution.hpp"

namespace tierdnn::tier2 {
namespace {

/// An SM has the registers for `resident_threads`.
constexpr int most_threads = 256, resident_threads = 1024;

/// From one box to the next. A warp reads from several boxes, and an odd pitch starts them in different banks.
constexpr auto pitch_of(auto pixels) { return pixels | 1; }

struct Params {
  Convolution conv;
  HaloTiling tiling;
  Image x, dy;
  PartialSums partials;
  int x_vectors, dy_vectors;  ///< The vectors of four channels that one block takes.
};

// [kernel]
/// The grid is (channels of dy, channels of x) by splits by groups.
template <class T>
__global__ void __launch_bounds__(most_threads, resident_threads / most_threads)
    direct_wgrad_kernel(const __grid_constant__ Params p) {
  const Convolution& conv = p.conv;
  const Box &halo = p.tiling.halo, &tile = p.tiling.tile;
  const int x_blocks = simt::divide_up(conv.Cg, 4 * p.x_vectors), group = blockIdx.z;
  const int first_c = blockIdx.x % x_blocks * 4 * p.x_vectors, first_k = blockIdx.x / x_blocks * 4 * p.dy_vectors;
  const int tap = threadIdx.x, x_vector = threadIdx.y % p.x_vectors, dy_vector = threadIdx.y / p.x_vectors;
  const int x_pitch = pitch_of(halo.count), dy_pitch = pitch_of(tile.count);
  float4* const x_tile = simt::dynamic_shared<float4>();
  float4* const dy_tile = x_tile + p.x_vectors * x_pitch;
  const float4* my_x =
      x_tile + x_vector * x_pitch + halo.index(Point{0, tap / conv.R.w, tap % conv.R.w} * conv.dilation);
  const float4* my_dy = dy_tile + dy_vector * dy_pitch;
  float acc[4][4] = {};
  simt::wait_for_previous_kernel();

  for (int index = blockIdx.y; index < p.tiling.tiles.count; index += gridDim.y) {
    const Point first = p.tiling.first_window(index), left = p.tiling.all - first;
    __syncthreads();  // Nobody still reads the last tile.
    load_boxes<T>(x_tile, halo, p.x_vectors, p.x, p.tiling.first_pixel(first), group * conv.Cg + first_c,
                  (group + 1) * conv.Cg, x_pitch - halo.count);
    load_boxes<T>(dy_tile, tile, p.dy_vectors, p.dy, first, group * conv.Kg + first_k, (group + 1) * conv.Kg,
                  dy_pitch - tile.count);
    __syncthreads();

    for (const Point row : each_point({min(left.d, tile.size.d), min(left.h, tile.size.h), 1})) {
      const float4 *x_row = my_x + halo.index(row * p.tiling.stride), *dy_row = my_dy + tile.index(row);
#pragma unroll 4
      for (int q = 0; q < min(left.w, tile.size.w); ++q) {
        const float4 x = x_row[q * conv.stride.w], dy = dy_row[q];
        const float xs[] = {x.x, x.y, x.z, x.w}, dys[] = {dy.x, dy.y, dy.z, dy.w};
#pragma unroll
        for (int i = 0; i < 16; ++i) acc[i / 4][i % 4] += dys[i / 4] * xs[i % 4];
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int k = first_k + 4 * dy_vector + i, c = first_c + 4 * x_vector;
    if (k >= conv.Kg || c >= conv.Cg) break;
    float* const to = p.partials.at(blockIdx.y, group * conv.Kg + k, tap, c);
    *reinterpret_cast<float4*>(to) = {acc[i][0], acc[i][1], acc[i][2], acc[i][3]};
  }
}
// [kernel]

/// `x_vectors` is 0 if the halo does not fit.
struct Plan {
  Plan(const Convolution& conv, const Windows& windows)
      : taps(conv.R.h * conv.R.w),
        tile(HaloTiling::tile_size(windows, conv.N, 96)),
        dy_vectors(even_piece(simt::divide_up(conv.Kg, 4), std::min(most_threads / taps, 16))) {
    const std::int64_t room =
        (shared_vectors - dy_vectors * pitch_of(volume(tile))) / pitch_of(HaloTiling::halo_pixels(windows, tile));
    const int most = std::min(static_cast<int>(room), most_threads / taps / dy_vectors);
    x_vectors = most > 0 ? even_piece(simt::divide_up(conv.Cg, 4), most) : 0;
  }

  int taps;
  Point tile;
  int dy_vectors, x_vectors;
};

void schedule_direct(const ConvProblem& problem, Schedule& schedule) {
  const Convolution& conv = problem.conv;
  const tuning::Device& device = schedule.context.device;
  const Windows windows(problem);
  const Plan plan(conv, windows);
  const HaloTiling tiling(windows, conv.N, plan.tile);
  const int blocks = simt::divide_up(conv.Cg, 4 * plan.x_vectors) * simt::divide_up(conv.Kg, 4 * plan.dy_vectors);
  const dim3 block(plan.taps, plan.x_vectors * plan.dy_vectors);
  const int warps = simt::divide_up<int>(block.x * block.y, 32);
  const int loads = plan.x_vectors * pitch_of(tiling.halo.count) + plan.dy_vectors * pitch_of(tiling.tile.count);

  // The blocks make one wave, since a few that had to wait for room would double the time.
  const int resident =
      std::min({tuning::blocks_that_fit(device, loads * sizeof(float4)), resident_threads / 32 / warps, 12});
  const int most_splits =
      splits_for(problem, problem.gemm_k(), resident * device.multiprocessors / blocks / conv.groups);
  const int tiles_each = even_piece(tiling.tiles.count, simt::divide_up(tiling.tiles.count, most_splits));
  const PartialSums partials(problem.dw(), simt::divide_up(tiling.tiles.count, tiles_each), round_up(conv.Cg, 4),
                             schedule);

  const dim3 grid(blocks, partials.splits, conv.groups);
  const tuning::DirectWgradBlock work{warps, resident, tiles_each, tiling.tile.count, loads};
  schedule.add(tuning::direct_wgrad(device, 1.0 * grid.x * grid.y * grid.z, work), [&] {
    with_small_type(problem.type, [&]<class T>() {
      simt::launch_dependent(direct_wgrad_kernel<T>, grid, block, loads * sizeof(float4), schedule.context.stream,
                             Params{conv, tiling, problem.x, problem.dy(), partials, plan.x_vectors, plan.dy_vectors});
    });
  });
  reduce_splits(partials, problem, schedule);
}

Support applies(const ConvProblem& problem, const Context&) {
  if (problem.conv.groups > simt::max_grid_height) return decline("too many groups for one grid");
  return Plan(problem.conv, Windows(problem)).x_vectors > 0
             ? accept
             : decline("a tile's halo and filters do not fit in one block");
}

}  // namespace

Rungs direct_wgrad_rungs() {
  return wgrad_rungs({applies, schedule_direct}, {"direct", "a thread stays on one tap, and halo tiles slide past it"},
                     CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3);
}

}  // namespace tierdnn::tier2
