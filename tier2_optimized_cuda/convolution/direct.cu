/// @file
/// Direct convolution from a halo tile in shared memory.
///
/// @par Bottleneck
/// Neighbouring tier 1 threads have windows that overlap, and each loads the common cells for itself.
/// @par Idea
/// A block loads the cells under a whole tile of windows once, and its threads slide the filter over that copy.
/// No matrix tile is padded out, so this rung stays the best for layers with very few channels.
/// @par Applies when
/// Float, half or bfloat16, and flat images; a tile's halo fits in shared memory. Any groups and strides.
/// Only the filter's gradient needs a workspace.
/// @par Numerics and ceiling
/// Deterministic, with float sums. A cell in shared memory serves at most eight multiply-adds for each time that it is
/// read, so the bandwidth of shared memory is the limit.
#include "tier2_optimized_cuda/convolution/shared/patches.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int most_threads = 256, windows_per_thread = 4;
constexpr int shared_vectors = 48 * 1024 / sizeof(float4);

/// A job is a few result channels in one phase. Each row of a block's threads does one job, for the whole tile.
struct Slide {
  Windows windows;
  Tiling tiling;
  Image source, filters, result;
  Epilogue epilogue;
  std::int64_t group_stride;  ///< Of the filters.
  int inputs, outputs;        ///< The channels of one group.
  int jobs, most_taps;
  int vectors;  ///< How many vectors of four source channels are in shared memory at a time.
};

template <class T, int Channels>
__global__ void __launch_bounds__(most_threads) slide_kernel(const __grid_constant__ Slide p) {
  const Axis &down = p.windows.down, &across = p.windows.across;
  const Box& halo = p.tiling.halo;
  const int job = blockIdx.y * blockDim.y + threadIdx.y, group = blockIdx.z;
  const int phase_across = job % across.phases, phase_down = job / across.phases % down.phases;
  const int first_output = job / p.windows.phases() * Channels;
  const int R = job < p.jobs ? down.taps[phase_down] : 0, S = across.taps[phase_across];
  const Point first = p.tiling.first_window(blockIdx.x);
  const auto window = [&](int i) { return p.tiling.tile.divisor.unflatten(i * blockDim.x + threadIdx.x); };
  float4* const cells = simt::dynamic_shared<float4>();
  float4* const weights = cells + p.vectors * (halo.cells + threadIdx.y * p.most_taps * Channels);

  Image filters = p.filters;
  filters.data = static_cast<T*>(filters.data) + group * p.group_stride;

  int corners[windows_per_thread];
  for (int i = 0; i < windows_per_thread; ++i) corners[i] = halo.index(window(i).at * p.tiling.stride);
  float sums[windows_per_thread][Channels] = {};

  for (int c = 0; c < p.inputs; c += 4 * p.vectors) {
    const int vectors = min(p.vectors, simt::divide_up(p.inputs - c, 4));
    __syncthreads();  // Nobody still reads the last channels.
    for (int i = threadIdx.x; i < R * S * vectors * Channels; i += blockDim.x) {
      const int output = first_output + i % Channels, vector = i / Channels % vectors, tap = i / Channels / vectors;
      weights[i] = four_channels<T>(filters, output, c + 4 * vector, output < p.outputs ? p.inputs : 0,
                                    down.tap(phase_down, tap / S), across.tap(phase_across, tap % S));
    }
    load_boxes<T>(cells, halo, vectors, p.source, p.tiling.first_cell(first), group * p.inputs + c,
                  (group + 1) * p.inputs);
    __syncthreads();

    // [slide]
    const float4* weight = weights;
    for (int r = 0; r < R; ++r) {
      for (int s = 0; s < S; ++s) {
        const float4* shifted = cells + halo.index({0, down.offset(phase_down, r), across.offset(phase_across, s)});
#pragma unroll 2
        for (int vector = 0; vector < vectors; ++vector, shifted += halo.cells, weight += Channels) {
#pragma unroll
          for (int i = 0; i < windows_per_thread; ++i) {
            const float4 x = shifted[corners[i]];
#pragma unroll
            for (int k = 0; k < Channels; ++k) {
              const float4 w = weight[k];  // The same for the whole warp, so it is broadcast.
              sums[i][k] = sums[i][k] + x.x * w.x + x.y * w.y + x.z * w.z + x.w * w.w;
            }
          }
        }
      }
    }
    // [slide]
  }

#pragma unroll
  for (int i = 0; i < windows_per_thread; ++i) {
    const Point at = first + window(i).at;
    const int h = down.result_cell(at.h, phase_down), w = across.result_cell(at.w, phase_across);
    if (window(i).outer > 0 || at.d >= p.result.N || !p.result.contains(h, w)) continue;
#pragma unroll
    for (int k = 0; k < Channels; ++k) {
      if (first_output + k >= p.outputs) break;
      p.epilogue.store<T>(p.result, at.d, group * p.outputs + first_output + k, h, w, sums[i][k]);
    }
  }
}

struct SlidePlan {
  double cost = std::numeric_limits<double>::infinity();
  int channels, jobs, most_taps, vectors;
  Point tile;
  dim3 grid, block;
};

SlidePlan plan_slide(const Task& task, const Windows& windows, const Costs& costs) {
  const bool forward = task.pass == Pass::forward;
  const int inputs = simt::divide_up(forward ? task.conv.Cg : task.conv.Kg, 4);
  const int outputs = forward ? task.conv.Kg : task.conv.Cg;
  const int taps = windows.most_taps();
  SlidePlan best;
  for (const int channels : {1, 4, 8}) {
    if ((channels == 1) != (outputs == 1)) continue;
    const int jobs = simt::divide_up(outputs, channels) * windows.phases();
    for (const int most_jobs : {8, 4, 2, 1}) {
      const int rows = even_piece(jobs, most_jobs);
      const Point tile = Tiling::tile_size(windows, task.conv.N, most_threads / most_jobs * windows_per_thread);
      const int warps = simt::divide_up(static_cast<int>(volume(tile)), 32 * windows_per_thread);
      const std::int64_t loaded = Tiling::halo_cells(windows, tile) + std::int64_t{rows} * taps * channels;
      const dim3 grid(volume(Tiling::tile_counts(windows, task.conv.N, tile)), simt::divide_up(jobs, rows),
                      task.conv.groups);
      if (loaded > shared_vectors || std::max(grid.y, grid.z) > simt::max_grid_height) continue;

      const int vectors = even_piece(inputs, shared_vectors / static_cast<int>(loaded));
      const double steps = 1.0 * inputs * task.w.H * task.w.W / windows.phases(), loads = 1.0 * inputs * loaded;
      const double busy = warps * rows * (steps * (14 + 3.5 * channels) + 60 * channels + 100) + 0.8 * loads;
      const double alone = steps * (50 + 24 * channels) + 8 * loads / warps / rows + 2000.0 * inputs / vectors + 2000;
      const double cost = costs.waves(1.0 * grid.x * grid.y * grid.z, busy, alone, 3);
      if (cost < best.cost) best = {cost, channels, jobs, taps, vectors, tile, grid, dim3(32 * warps, rows)};
    }
  }
  return best;
}

void slide(const Task& task, Steps& steps) {
  const Windows windows(task);
  const SlidePlan plan = plan_slide(task, windows, costs_of(steps));
  steps.add(Costs::launch + std::max(1.3 * plan.cost, costs_of(steps).memory(task.bytes())), [&] {
    const bool forward = task.pass == Pass::forward;
    const Slide p{.windows = windows,
                  .tiling = {windows, task.conv.N, plan.tile},
                  .source = task.source(),
                  .filters = forward ? task.w : task.w.swapped(),
                  .result = task.result(),
                  .epilogue = task.epilogue,
                  .group_stride = task.conv.Kg * task.w.stride_n,
                  .inputs = forward ? task.conv.Cg : task.conv.Kg,
                  .outputs = forward ? task.conv.Kg : task.conv.Cg,
                  .jobs = plan.jobs,
                  .most_taps = plan.most_taps,
                  .vectors = plan.vectors};
    const int shared = plan.vectors * (p.tiling.halo.cells + plan.block.y * plan.most_taps * plan.channels);
    with_small_type(task.type, [&]<class T>() {
      const auto kernel = plan.channels == 1   ? slide_kernel<T, 1>
                          : plan.channels == 4 ? slide_kernel<T, 4>
                                               : slide_kernel<T, 8>;
      simt::launch(kernel, plan.grid, plan.block, shared * sizeof(float4), steps.context.stream, p);
    });
  });
}

/// How many threads of the filter's gradient a multiprocessor has the registers for.
constexpr int resident_threads = 1024;

/// From one box of cells to the next. A warp reads from several boxes, and an odd pitch starts them in different banks.
constexpr auto pitch_of(auto cells) { return cells | 1; }

/// For the filter's gradient, a thread stays on one tap of 4 x 4 channels, and the tile slides past it.
struct Correlation {
  Convolution conv;
  Tiling tiling;
  Image x, dy;
  PartialSums sums;
  int x_vectors, dy_vectors;  ///< Those that one block takes.
};

template <class T>
__global__ void __launch_bounds__(most_threads, resident_threads / most_threads)
    correlate_kernel(const __grid_constant__ Correlation p) {
  const Convolution& conv = p.conv;
  const Box &halo = p.tiling.halo, &tile = p.tiling.tile;
  const int x_blocks = simt::divide_up(conv.Cg, 4 * p.x_vectors), group = blockIdx.z;
  const int first_c = blockIdx.x % x_blocks * 4 * p.x_vectors, first_k = blockIdx.x / x_blocks * 4 * p.dy_vectors;
  const int tap = threadIdx.x, x_vector = threadIdx.y % p.x_vectors, dy_vector = threadIdx.y / p.x_vectors;
  const int x_pitch = pitch_of(halo.cells), dy_pitch = pitch_of(tile.cells);
  float4* const x_cells = simt::dynamic_shared<float4>();
  float4* const dy_cells = x_cells + p.x_vectors * x_pitch;
  const float4* my_x =
      x_cells + x_vector * x_pitch + halo.index(Point{0, tap / conv.R.w, tap % conv.R.w} * conv.dilation);
  const float4* my_dy = dy_cells + dy_vector * dy_pitch;
  float sums[4][4] = {};
  simt::wait_for_previous_kernel();

  for (int index = blockIdx.y; index < p.tiling.tiles.cells; index += gridDim.y) {
    const Point first = p.tiling.first_window(index), left = p.tiling.all - first;
    __syncthreads();  // Nobody still reads the last tile.
    load_boxes<T>(x_cells, halo, p.x_vectors, p.x, p.tiling.first_cell(first), group * conv.Cg + first_c,
                  (group + 1) * conv.Cg, x_pitch - halo.cells);
    load_boxes<T>(dy_cells, tile, p.dy_vectors, p.dy, first, group * conv.Kg + first_k, (group + 1) * conv.Kg,
                  dy_pitch - tile.cells);
    __syncthreads();

    for (const Point row : each_point({min(left.d, tile.size.d), min(left.h, tile.size.h), 1})) {
      const float4 *x_row = my_x + halo.index(row * p.tiling.stride), *dy_row = my_dy + tile.index(row);
#pragma unroll 4
      for (int q = 0; q < min(left.w, tile.size.w); ++q) {
        const float4 x = x_row[q * conv.stride.w], dy = dy_row[q];
        const float xs[] = {x.x, x.y, x.z, x.w}, dys[] = {dy.x, dy.y, dy.z, dy.w};
#pragma unroll
        for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += dys[i / 4] * xs[i % 4];
      }
    }
  }

#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int k = first_k + 4 * dy_vector + i, c = first_c + 4 * x_vector;
    if (k >= conv.Kg || c >= conv.Cg) break;
    *reinterpret_cast<float4*>(p.sums.at(blockIdx.y, group * conv.Kg + k, tap, c)) = {sums[i][0], sums[i][1],
                                                                                      sums[i][2], sums[i][3]};
  }
}

/// `x_vectors` is 0 if the halo does not fit.
struct CorrelationPlan {
  CorrelationPlan(const Convolution& conv, const Windows& windows)
      : taps(conv.R.h * conv.R.w),
        tile(Tiling::tile_size(windows, conv.N, 96)),
        dy_vectors(even_piece(simt::divide_up(conv.Kg, 4), std::min(most_threads / taps, 16))) {
    const std::int64_t room =
        (shared_vectors - dy_vectors * pitch_of(volume(tile))) / pitch_of(Tiling::halo_cells(windows, tile));
    const int most = std::min(static_cast<int>(room), most_threads / taps / dy_vectors);
    x_vectors = most > 0 ? even_piece(simt::divide_up(conv.Cg, 4), most) : 0;
  }

  int taps;
  Point tile;
  int dy_vectors, x_vectors;
};

void correlate(const Task& task, Steps& steps) {
  const Convolution& conv = task.conv;
  const Windows windows(task);
  const CorrelationPlan plan(conv, windows);
  const Tiling tiling(windows, conv.N, plan.tile);
  const int blocks = simt::divide_up(conv.Cg, 4 * plan.x_vectors) * simt::divide_up(conv.Kg, 4 * plan.dy_vectors);
  const dim3 block(plan.taps, plan.x_vectors * plan.dy_vectors);
  const int warps = simt::divide_up<int>(block.x * block.y, 32);
  const int loaded = plan.x_vectors * pitch_of(tiling.halo.cells) + plan.dy_vectors * pitch_of(tiling.tile.cells);

  // The blocks make one wave, since a few that had to wait for room would double the time.
  const int resident =
      std::min({blocks_that_fit(steps.context.device, loaded * sizeof(float4)), resident_threads / 32 / warps, 12});
  const int most_parts =
      parts_for(task, task.depth(), resident * costs_of(steps).multiprocessors / blocks / conv.groups);
  const int tiles_each = even_piece(tiling.tiles.cells, simt::divide_up(tiling.tiles.cells, most_parts));
  const PartialSums sums(task.w, simt::divide_up(tiling.tiles.cells, tiles_each), round_up(conv.Cg, 4), steps);

  const double busy = tiles_each * (7.5 * warps * tiling.tile.cells + 0.8 * loaded);
  const double alone = tiles_each * (40.0 * tiling.tile.cells + 8.0 * loaded / warps + 2000) + 2000;
  const double time = costs_of(steps).waves(1.0 * blocks * sums.parts * conv.groups, busy, alone, resident);
  steps.add(Costs::launch + 1.5 * time, [&] {
    with_small_type(task.type, [&]<class T>() {
      simt::launch_dependent(correlate_kernel<T>, dim3(blocks, sums.parts, conv.groups), block, loaded * sizeof(float4),
                             steps.context.stream,
                             Correlation{conv, tiling, task.x, task.y, sums, plan.x_vectors, plan.dy_vectors});
    });
  });
  add_up(sums, task, steps);
}

Support applies(const Task& task, const Context& context) {
  if (!phases_fit(task)) return decline("the stride is above 4");
  if (task.conv.groups > simt::max_grid_height) return decline("too many groups for one grid");
  const Windows windows(task);
  const bool fits = task.pass == Pass::backward_filter
                        ? CorrelationPlan(task.conv, windows).x_vectors > 0
                        : std::isfinite(plan_slide(task, windows, {context.device.multiprocessors}).cost);
  return fits ? task.sums_are_short() : decline("a tile's halo and filters do not fit in one block");
}

void convolve(const Task& task, Steps& steps) { (task.pass == Pass::backward_filter ? correlate : slide)(task, steps); }

constexpr Method method{applies, convolve};

}  // namespace

Rungs direct_rungs() {
  return rungs_of<method>(
      {"direct", "slides the filter over a halo tile in shared memory"},
      {CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3});
}

}  // namespace tierdnn::tier2
