/// @file
/// Direct convolution on tensor cores, for layers with few channels.
///
/// @par Bottleneck
/// The implicit GEMM rungs copy every window out of global memory, in vectors of one tap's channels. With few channels
/// those vectors are mostly padding, and each cell is still fetched once for every tap.
/// @par Idea
/// Load a halo tile once, as the direct rung does, and unroll the windows only on the way into mma's registers. An
/// entry of the unrolled matrix lies at a window's offset plus a weight's offset. Exchanging the two gives the matrix's
/// transpose, and so the filter's gradient.
/// @par Applies when
/// As mma_sync, but with any groups and layout, and at most 64 source channels in a group. Backward data
/// must have stride 1. The workspace holds the weights in mma's order, or the gradient's partial sums.
/// @par Numerics and ceiling
/// Deterministic, in TF32 with float sums. Shared memory is the limit, since the gather reads it a word at a time.
#include "tier2_optimized_cuda/convolution/shared/fragments.cuh"
#include "tier2_optimized_cuda/convolution/shared/gather.cuh"

namespace tierdnn::tier2 {
namespace {

using namespace gather;

constexpr int most_warps = 16, widest_tile = 64;
constexpr int most_shared_words = 96 * 1024 / 4;

/// Both kernels see a group's source through halo tiles, which hold `channels` planes.
struct Halo {
  /// `first` is the tile's first window.
  __device__ int window_offset(Point first, int window) const {
    const auto [beyond, at] = tiling.tile.divisor.unflatten(window);
    return beyond == 0 && inside(first + at, tiling.all) ? tiling.halo.index(at * tiling.stride) : spare;
  }
  /// Weights are numbered by channel and tap.
  __device__ int weight_offset(int weight) const {
    const auto [beyond, at] = by_weights.unflatten(weight);
    const Point tap{0, windows.down.offset(0, at.h), windows.across.offset(0, at.w)};
    return beyond == 0 ? at.d * tiling.halo.cells + tiling.halo.index(tap) : spare;
  }

  template <class T>
  __device__ __forceinline__ void load(unsigned* cells, Point first_window, int group, int first_c) const {
    load_planes<T, 4>([&](int cell) { return cells + cell; }, tiling.halo.cells, channels, tiling.halo, source,
                      tiling.first_cell(first_window), group * inputs + first_c, (group + 1) * inputs, has_vectors);
  }

  Windows windows;
  Tiling tiling;
  Image source;
  int inputs, outputs;  ///< The channels of one group.
  int channels, steps;
  PointDivmod by_weights;
  bool has_vectors;
};

/// Orders the weights by group, slab of columns, step, column and depth.
template <class T>
__global__ void arrange_weights_kernel(Halo p, Image filters, std::int64_t group_stride, PointDivmod by_shape,
                                       int columns, int count, unsigned* to) {
  const int i = static_cast<int>(simt::global_thread_index());
  const auto [group, place] = by_shape.unflatten(i / step_depth);  // `place` is (slab, step, column).
  const auto [beyond, at] = p.by_weights.unflatten(place.h * step_depth + i % step_depth);
  const int output = place.d * columns + place.w, r = p.windows.down.tap(0, at.h), s = p.windows.across.tap(0, at.w);
  simt::wait_for_previous_kernel();
  if (i >= count) return;
  const T* weight = &filters.at<T>(output, at.d, r, s) + group * group_stride;
  to[i] = beyond == 0 && output < p.outputs ? to_tf32<T>(widen(*weight)) : 0;
}

/// Rows are windows and the depth is weights. The grid is tiles by slabs of columns by groups.
/// A `Shallow` filter has too few steps to load ahead, and the registers saved let twice as many warps hide the waits.
template <class T, int Columns, bool Shallow>
__global__ void __launch_bounds__(32 * most_warps, Shallow ? 2 : 1)
    slide_kernel(const __grid_constant__ Halo p, const unsigned* weights, Image result, Destination to) {
  int* const offsets = simt::dynamic_shared<int>();
  unsigned* const cells = simt::dynamic_shared<unsigned>() + p.steps * step_depth;
  const int group = blockIdx.z;
  const Point first = p.tiling.first_window(blockIdx.x);
  WarpSums<Columns> sums;

  // [slide]
  const unsigned* rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = cells + max(p.window_offset(first, sums.row(i)), 0);
  for (int i = threadIdx.y * blockDim.x + threadIdx.x; i < p.steps * step_depth; i += blockDim.x * blockDim.y) {
    offsets[i] = p.weight_offset(i);
  }
  simt::wait_for_previous_kernel();
  p.load<T>(cells, first, group, 0);
  __syncthreads();
  const int step_pitch = Columns * step_depth;
  sums.template multiply<Columns == 64 || Shallow ? 1 : 3>(
      rows, offsets, weights + (group * gridDim.y + blockIdx.y) * p.steps * step_pitch, step_pitch, p.steps);
  // [slide]
  sums.add_up_rows(simt::dynamic_shared<float>());
  if (threadIdx.y > 0) return;

  const auto row_offset = [&](int i) {
    const auto [beyond, within] = p.tiling.tile.divisor.unflatten(sums.row(i));
    const Point at = first + within;
    return beyond == 0 && at.d < result.N && result.contains(at.h, at.w) ? result.offset(at.d, 0, at.h, at.w) : -1;
  };
  to.columns = (group + 1) * p.outputs;
#pragma unroll
  for (int strip = 0; strip < 2; ++strip) {
    store_strip<T, true>(to, {row_offset(2 * strip), row_offset(2 * strip + 1)},
                         group * p.outputs + blockIdx.y * Columns, sums.strips[strip]);
  }
}

/// Rows are weights and the depth is windows. The grid is (slab of columns, channels) by parts by groups.
template <class T, int Columns>
__global__ void __launch_bounds__(32 * most_warps)
    correlate_kernel(const __grid_constant__ Halo p, Image dy, bool dy_has_vectors, PartialSums partial) {
  constexpr int step_pitch = (Columns + 1) * step_depth;  // The spare column starts each step in other banks.
  const int slabs = simt::divide_up(p.outputs, Columns), group = blockIdx.z;
  const int first_c = blockIdx.x / slabs * p.channels, first_k = group * p.outputs + blockIdx.x % slabs * Columns;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, threads = blockDim.x * blockDim.y;
  int* const offsets = simt::dynamic_shared<int>();
  unsigned* const dy_cells = simt::dynamic_shared<unsigned>() + p.steps * step_depth;
  unsigned* const cells = dy_cells + p.steps * step_pitch;
  WarpSums<Columns> sums;

  const unsigned* rows[4];
  for (int i = 0; i < 4; ++i) rows[i] = cells + max(p.weight_offset(sums.row(i)), 0);
  for (int i = thread; i < step_pitch; i += threads)
    cells[i - step_pitch] = 0;  // The last step may have spare windows.
  simt::wait_for_previous_kernel();

  for (int tile = blockIdx.y; tile < p.tiling.tiles.cells; tile += gridDim.y) {
    const Point first = p.tiling.first_window(tile);
    __syncthreads();  // Nobody still reads the last tile.
    load_planes<T, 8>([&](int window) { return dy_cells + window / step_depth * step_pitch + window % step_depth; },
                      step_depth, Columns, p.tiling.tile, dy, first, first_k, (group + 1) * p.outputs, dy_has_vectors);
    p.load<T>(cells, first, group, first_c);
    for (int i = thread; i < p.steps * step_depth; i += threads) offsets[i] = p.window_offset(first, i);
    __syncthreads();
    sums.template multiply<Columns == 64 ? 1 : 2>(rows, offsets, dy_cells, step_pitch, p.steps);
  }
  sums.add_up_rows(simt::dynamic_shared<float>());
  if (threadIdx.y > 0) return;

  const int taps = p.windows.down.taps[0] * p.windows.across.taps[0],
            weights = min(p.channels, p.inputs - first_c) * taps;
  const auto row_offset = [&](int i) -> std::int64_t {
    return sums.row(i) < weights ? first_c * taps + sums.row(i) : -1;
  };
  const Destination to{partial.at(blockIdx.y, 0, 0, 0), (group + 1) * p.outputs, partial.filter_pitch};
#pragma unroll
  for (int strip = 0; strip < 2; ++strip) {
    store_strip<float, true>(to, {row_offset(2 * strip), row_offset(2 * strip + 1)}, first_k, sums.strips[strip]);
  }
}

/// A wide warp tile gathers less for each product, but has no registers left to load deep filters ahead.
int columns_for(int outputs, int filter_depth) {
  if (outputs <= 8) return 8;
  return outputs <= 32 || filter_depth > 256 ? 32 : 64;
}

struct Plan {
  Plan(const Task& task, int multiprocessors)
      : windows(task),
        gradient(task.pass == Pass::backward_filter),
        inputs(task.pass == Pass::backward_data ? task.conv.Kg : task.conv.Cg),
        outputs(task.pass == Pass::backward_data ? task.conv.Cg : task.conv.Kg),
        taps(task.w.H * task.w.W),
        channels(gradient ? even_piece(inputs, 160 / taps) : inputs),
        columns(columns_for(outputs, gradient ? 0 : inputs * taps)),
        shallow(!gradient && columns == 32 && inputs * taps <= 10 * step_depth) {
    slabs = simt::divide_up(outputs, columns) * simt::divide_up(inputs, channels);
    // A small layer gets small tiles, so that every multiprocessor has one.
    const double jobs = 1.0 * slabs * task.conv.groups;
    int most_windows = round_up(static_cast<int>(std::clamp(jobs * windows.count / multiprocessors, 1.0, 256.0)), 32);
    for (; most_windows >= 32; most_windows /= 2) {
      tile = Tiling::tile_size(windows, task.conv.N, most_windows, std::min(most_windows, widest_tile));
      const std::int64_t weights = std::int64_t{channels} * taps;
      rows = gradient ? weights : volume(tile), steps = simt::divide_up(gradient ? volume(tile) : weights, step_depth);
      words = channels * Tiling::halo_cells(windows, tile) + steps * step_depth * (gradient ? columns + 2 : 1);
      if (words <= most_shared_words) break;
    }
    if (!fits()) return;
    tiles = static_cast<int>(volume(Tiling::tile_counts(windows, task.conv.N, tile)));

    // Few blocks cannot hide their waits behind each other, so more warps share out the depth.
    const int row_warps = simt::divide_up(static_cast<int>(rows), 32);
    const auto crowd = static_cast<int>(std::min(std::ceil(jobs * tiles / multiprocessors), 2.0));
    int sharers = std::max(std::min(most_warps / crowd / row_warps, static_cast<int>(gradient ? steps : steps / 6)), 1);
    block = dim3(32 * row_warps, sharers);
    words = std::max<std::int64_t>(words, block.y / 2 * block.x * columns);
    resident = std::min((shallow ? 2 : 1) * most_warps / (row_warps * sharers), static_cast<int>(56 * 1024 / words));
    const int most_parts = parts_for(task, windows.count, static_cast<int>(resident * multiprocessors / jobs));
    parts = simt::divide_up(tiles, simt::divide_up(tiles, most_parts));
  }

  bool fits() const { return words <= most_shared_words && rows <= 32 * most_warps; }

  Halo halo(const Task& task) const {
    const Image& source = task.pass == Pass::backward_data ? task.y : task.x;
    return {windows,
            {windows, task.conv.N, tile},
            source,
            inputs,
            outputs,
            channels,
            static_cast<int>(steps),
            Point{channels, task.w.H, task.w.W},
            source.has_channel_vectors(16) && (inputs | channels) % 8 == 0};
  }

  /// A tile keeps shared memory busy with its loads and its steps, and waits for global memory several times.
  double cost(const Task& task, const Costs& costs) const {
    const double loads = Tiling::halo_cells(windows, tile) * simt::divide_up(channels, 8) +
                         1.0 * volume(tile) * columns * size_of(task.type) / 32;
    const double busy = block.x / 32.0 * steps * (12 + columns / 3.0) + 1.2 * loads;
    const double alone = busy + 1500 + 500 * loads / block.x / block.y;
    const double time = costs.waves(1.0 * tiles * slabs * task.conv.groups, busy, alone, resident);
    return Costs::launch + std::max(1.5 * time, costs.memory(task.bytes()));
  }

  /// Calls `body<T, Columns>()`.
  template <class Body>
  void with_form(cudnnDataType_t type, const Body& body) const {
    with_small_type(type, [&]<class T>() {
      with_index<3>(columns / 32, [&]<int Width>() { body.template operator()<T, std::max(32 * Width, 8)>(); });
    });
  }

  Windows windows;
  bool gradient;
  int inputs, outputs, taps, channels, columns;
  bool shallow;
  int slabs, tiles = 0, resident = 0, parts = 0;
  std::int64_t rows, steps, words;
  Point tile;
  dim3 block;
};

void slide(const Task& task, const Plan& plan, Steps& steps) {
  const int count = static_cast<int>(task.conv.groups * plan.slabs * plan.steps * plan.columns * step_depth);
  auto* const weights = steps.take<unsigned>(count);
  steps.add(Costs::launch + plan.cost(task, costs_of(steps)), [&] {
    const Halo halo = plan.halo(task);
    const Image& result = task.result();
    const Destination to{result.data, 0, result.stride_c, result.has_channel_vectors(16) && plan.outputs % 8 == 0,
                         task.epilogue};
    plan.with_form(task.type, [&]<class T, int Columns>() {
      simt::launch_dependent(arrange_weights_kernel<T>, simt::divide_up(count, 256), 256, 0, steps.context.stream, halo,
                             task.pass == Pass::forward ? task.w : task.w.swapped(), task.conv.Kg * task.w.stride_n,
                             PointDivmod({plan.slabs, halo.steps, Columns}), Columns, count, weights);
      const auto kernel = plan.shallow ? slide_kernel<T, 32, true> : slide_kernel<T, Columns, false>;
      simt::launch_dependent(kernel, dim3(plan.tiles, plan.slabs, task.conv.groups), plan.block, 4 * plan.words,
                             steps.context.stream, halo, weights, result, to);
    });
  });
}

void correlate(const Task& task, const Plan& plan, Steps& steps) {
  const Image dw = task.w.flipped_if(task.conv.flip).with_columns_as_channels();
  const PartialSums sums(dw, plan.parts, dw.C, steps);
  steps.add(plan.cost(task, costs_of(steps)), [&] {
    plan.with_form(task.type, [&]<class T, int Columns>() {
      simt::launch_dependent(correlate_kernel<T, Columns>, dim3(plan.slabs, plan.parts, task.conv.groups), plan.block,
                             4 * plan.words, steps.context.stream, plan.halo(task), task.y,
                             task.y.has_channel_vectors(16) && plan.outputs % 8 == 0, sums);
    });
  });
  add_up(sums, dw, task, steps);
}

void convolve(const Task& task, Steps& steps) {
  (task.pass == Pass::backward_filter ? correlate : slide)(task, Plan(task, costs_of(steps).multiprocessors), steps);
}

Support applies(const Task& task, const Context& context) {
  const Convolution& conv = task.conv;
  if (!simt::has_mma(context.device)) return decline("it needs a build for compute capability 8.0 or above");
  if (const Support support = tensor_cores_allowed(task); support.reason_to_decline) return support;
  if ((task.pass == Pass::backward_data ? conv.Kg : conv.Cg) > 64)
    return decline("a group has more than 64 source channels");
  if (task.pass == Pass::backward_data && conv.stride.h * conv.stride.w > 1)
    return decline("backward data has a stride");
  if (std::max(conv.C, conv.K) > simt::max_grid_height || task.w.bytes() > 1 << 24)
    return decline("the filters are too large");
  return Plan(task, context.device.multiprocessors).fits() ? accept
                                                           : decline("a tile's halo does not fit in one block");
}

constexpr Method method{applies, convolve};

}  // namespace

Rungs direct_mma_rungs() {
  return rungs_of<method>(
      {"direct_mma", "tensor cores gather their operand from a halo tile", 0, true},
      {CUDNN_CONVOLUTION_FWD_ALGO_DIRECT, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3});
}

}  // namespace tierdnn::tier2
