/// @file
/// Depthwise convolution in NHWC, with the cells in shared memory and the whole filter in registers.
///
/// @par Bottleneck
/// A thread of the depthwise rung waits for each column that it loads, and its neighbours load the same columns again.
/// So few different bytes are under way at once, and there is a load for every few multiply-adds.
/// @par Idea
/// A block asks for a whole halo tile at once, by cp.async. A thread keeps two channels' filters in registers and
/// computes patches of 7 x 2 results. The filter's size is a template argument, so which tap joins which cell to which
/// result is settled by the compiler, and little but multiply-adds is left.
/// @par Applies when
/// As many groups as channels; a square filter of 3, 5 or 7 with no dilation and a stride of 1 or 2; pixels that are
/// made of aligned 16-byte vectors. Only the filter's gradient needs a workspace.
/// @par Numerics and ceiling
/// Deterministic, with float sums. Memory bandwidth limits 3 x 3 filters, and the float units 7 x 7 ones.
#include "simt/async_copy.cuh"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/convolution/shared/copies.cuh"
#include "tier2_optimized_cuda/convolution/shared/forms.cuh"
#include "tier2_optimized_cuda/convolution/shared/repair.cuh"
#include "tier2_optimized_cuda/convolution/shared/vectors.cuh"

namespace tierdnn::tier2 {
namespace {

/// A block takes a run of channels: at most this many bytes of each pixel.
constexpr int run_bytes = 128;

// [geometry]
/// How a patch of results depends on a box of cells. Backward data with stride 2 *spreads* each cell over the results.
struct Geometry {
  constexpr Point patch() const { return {1, spreads ? 8 : 7, 2}; }
  constexpr int cells_before(int results) const { return spreads ? results / 2 : results * stride; }
  constexpr Point cells_before(Point results) const { return {0, cells_before(results.h), cells_before(results.w)}; }
  constexpr int cells_under(int results) const { return cells_before(results) + (spreads ? taps / 2 : taps - stride); }
  /// The tap that joins a result to a cell, if it is in range.
  constexpr int tap(int result, int cell) const {
    return spreads ? result - 2 * (cell - taps / 2) : cell - result * stride;
  }
  constexpr int most_threads() const { return taps == 3 ? 256 : 128; }
  /// How many such blocks of the gradient, whose sums take most registers, fit on a multiprocessor.
  constexpr int gradient_blocks() const { return taps == 3 ? 4 : taps == 5 ? 3 : 2; }

  int taps, stride;
  bool spreads;
};
// [geometry]

/// The kernels are compiled for nine forms: three filters, each with stride 1, with stride 2, and spreading.
constexpr Geometry geometry_of(int form) { return {3 + form / 3 * 2, form % 3 == 0 ? 1 : 2, form % 3 == 2}; }

/// A cell of a tile in shared memory.
template <class T>
struct Cell {
  static constexpr int channels = run_bytes / sizeof(T);
  PackedVector<T, 2> pairs[channels / 2];
};

/// threadIdx.x picks a pair of channels, and the rows of the block share out a tile's patches.
struct Job {
  __device__ Pair tile(int index) const { return by_tiles.unflatten(index); }

  Image source, result;  ///< For the filter's gradient, `result` is dy.
  const void* w;
  bool flip;
  Point source_corner, result_corner, patches, size, halo;
  PointDivmod by_tiles, by_patches;
  FastDivmod by_runs;
  int tiles;
  Epilogue epilogue;
};

template <class T>
constexpr int vector = 16 / sizeof(T);

/// The whole block starts copying a box of one image. Cells outside the image arrive as zeros.
/// A thread goes down one column, which takes an addition for each copy.
template <class T>
__device__ void start_loading(Cell<T>* cells, Point size, const Image& image, int n, int first_c, Point first,
                              int thread) {
  const int vectors = min(2 * static_cast<int>(blockDim.x), image.C - first_c) / vector<T>;
  for (int i = thread; i < size.w * vectors; i += blockDim.x * blockDim.y) {
    const int column = i / vectors, c = i % vectors * vector<T>;
    const T* from = &image.at<T>(n, first_c + c, first.h, first.w + column);
#pragma unroll 4
    for (int row = 0; row < size.h; ++row, from += image.stride_h) {
      simt::copy_async_16(&cells[row * size.w + column].pairs[c / 2], from,
                          image.contains(first.h + row, first.w + column));
    }
  }
}

// [terms]
/// Calls `term(i, j, r, s, cell)` for each product that links tap (r, s) to result (i, j) of a patch.
template <int Form, class T, class Term>
__device__ __forceinline__ void for_each_term(const Cell<T>* corner, int halo_width, const Term& term) {
  constexpr Geometry G = geometry_of(Form);
  constexpr Point patch = G.patch();
  constexpr int rows = G.cells_under(patch.h), columns = G.cells_under(patch.w);
#pragma unroll
  for (int h = 0; h < rows; ++h) {
    float row[columns][2];
#pragma unroll
    for (int w = 0; w < columns; ++w)
      PackedVector<T, 2>(corner[h * halo_width + w].pairs[threadIdx.x]).widen_into(row[w]);
#pragma unroll
    for (int i = 0; i < patch.h; ++i) {
      if (G.tap(i, h) < 0 || G.tap(i, h) >= G.taps) continue;
#pragma unroll
      for (int both = 0; both < columns * patch.w; ++both) {
        const int w = both / patch.w, j = both % patch.w, s = G.tap(j, w);
        if (s >= 0 && s < G.taps) term(i, j, G.tap(i, h), s, row[w]);
      }
    }
  }
}
// [terms]

template <class T, int Rows>
__device__ __forceinline__ void store_patch(const Job& p, int n, int c, Point first, float (&sums)[Rows][2][2]) {
  const std::int64_t corner = p.result.offset(n, 0, first.h, first.w) + c;
  const auto for_each_pair = [&](const auto& body) {
#pragma unroll
    for (int pair = 0; pair < 2 * Rows; ++pair) {
      const int i = pair / 2, j = pair % 2;
      const std::int64_t at = corner + i * p.result.stride_h + j * p.result.stride_w;
      if (p.result.contains(first.h + i, first.w + j)) body(sums[i][j], at);
    }
  };
  if (!p.epilogue.changes_nothing()) {
    for_each_pair([&](float(&pair)[2], std::int64_t at) {
      for (int v = 0; v < 2; ++v) pair[v] = p.epilogue.apply<T>(pair[v], at + v, c + v);
    });
  }
  for_each_pair([&](const float(&pair)[2], std::int64_t at) {
    *reinterpret_cast<PackedVector<T, 2>*>(static_cast<T*>(p.result.data) + at) = PackedVector<T, 2>::narrowed(pair);
  });
}

template <class T, int Form>
__global__ void __launch_bounds__(geometry_of(Form).most_threads(), 3) slide_kernel(const __grid_constant__ Job p) {
  constexpr Geometry G = geometry_of(Form);
  constexpr int S = G.taps, taps = S * S;
  const auto [index, run] = p.by_runs.divide(blockIdx.x);
  const auto [n, tile] = p.tile(index);
  const int first_c = run * 2 * blockDim.x, c = first_c + 2 * threadIdx.x;
  const Point first = tile * p.size;
  auto* const cells = simt::dynamic_shared<Cell<T>>();
  T* const filters = reinterpret_cast<T*>(cells + p.halo.h * p.halo.w);
  simt::wait_for_previous_kernel();

  const int thread = threadIdx.y * blockDim.x + threadIdx.x;
  start_loading(cells, p.halo, p.source, n, first_c, G.cells_before(first) + p.source_corner, thread);
  // A warp's filters lie far apart, so they pass through shared memory too, which lets the block read them in order.
  const int weights_in_run = min(2 * static_cast<int>(blockDim.x), p.result.C - first_c) * taps;
  for (int i = thread * vector<T>; i < weights_in_run; i += blockDim.x * blockDim.y * vector<T>) {
    simt::copy_async_16(filters + i, static_cast<const T*>(p.w) + first_c * taps + i);
  }
  simt::commit_copies();
  simt::wait_for_copies<0>();
  __syncthreads();
  if (c >= p.result.C) return;

  // [slide]
  float weights[2 * taps];
#pragma unroll
  for (int i = 0; i < 2 * taps; ++i) {
    weights[i] = widen(filters[(2 * threadIdx.x + i / taps) * taps + (p.flip ? taps - 1 - i % taps : i % taps)]);
  }

  for (int patch = threadIdx.y; patch < p.patches.h * p.patches.w; patch += blockDim.y) {
    const Point at = p.by_patches.unflatten(patch).at * G.patch(), corner = G.cells_before(at);
    float sums[G.patch().h][2][2] = {};
    for_each_term<Form>(cells + corner.h * p.halo.w + corner.w, p.halo.w,
                        [&](int i, int j, int r, int s, const float* x) {
                          for (int v = 0; v < 2; ++v) sums[i][j][v] += x[v] * weights[v * taps + r * S + s];
                        });
    store_patch<T>(p, n, c, first + at + p.result_corner, sums);
  }
  // [slide]
}

/// The same terms, added to the taps instead. blockIdx.y says which tiles, and so which part of the sums.
/// Two stages take turns, so that the next tile is under way while this one is summed.
template <class T, int Form>
__global__ void __launch_bounds__(geometry_of(Form).most_threads(), geometry_of(Form).gradient_blocks())
    correlate_kernel(const __grid_constant__ Job p, PartialSums partial) {
  constexpr Geometry G = geometry_of(Form);
  constexpr int S = G.taps, taps = S * S;
  const int channels = 2 * blockDim.x, first_c = blockIdx.x * channels;
  const int patches = first_c + 2 * static_cast<int>(threadIdx.x) < p.source.C ? p.patches.h * p.patches.w : 0;
  const int x_count = p.halo.h * p.halo.w, stage_count = x_count + p.size.h * p.size.w;
  auto* const stages = simt::dynamic_shared<Cell<T>>();
  // The last row may have a patch fewer to sum, so spare copies go to the last threads.
  const int from_last = (blockDim.y - threadIdx.y) * blockDim.x - 1 - threadIdx.x;
  const auto start_tile = [&](int index, Cell<T>* stage) {
    if (index < p.tiles) {
      const auto [n, tile] = p.tile(index);
      const Point first = tile * p.size;
      start_loading(stage, p.halo, p.source, n, first_c, G.cells_before(first) + p.source_corner, from_last);
      start_loading(stage + x_count, p.size, p.result, n, first_c, first, from_last);
    }
    simt::commit_copies();  // Even an empty group counts in the wait below.
  };
  float sums[taps][2] = {};
  simt::wait_for_previous_kernel();

  start_tile(blockIdx.y, stages);
  for (int index = blockIdx.y, turn = 0; index < p.tiles; index += gridDim.y, turn = 1 - turn) {
    start_tile(index + gridDim.y, stages + (1 - turn) * stage_count);
    simt::wait_for_copies<1>();
    __syncthreads();
    const Cell<T>*x_cells = stages + turn * stage_count, *dy_cells = x_cells + x_count;
    for (int patch = threadIdx.y; patch < patches; patch += blockDim.y) {
      const Point at = p.by_patches.unflatten(patch).at * G.patch(), corner = G.cells_before(at);
      float dy[G.patch().h][2][2];
#pragma unroll
      for (int i = 0; i < 2 * G.patch().h; ++i) {
        PackedVector<T, 2>(dy_cells[(at.h + i / 2) * p.size.w + at.w + i % 2].pairs[threadIdx.x])
            .widen_into(dy[i / 2][i % 2]);
      }
      for_each_term<Form>(x_cells + corner.h * p.halo.w + corner.w, p.halo.w,
                          [&](int i, int j, int r, int s, const float* x) {
                            for (int v = 0; v < 2; ++v) sums[r * S + s][v] += x[v] * dy[i][j][v];
                          });
    }
    __syncthreads();  // Nobody still reads these tiles.
  }

  // The rows of the block add up their sums, in order.
  auto* const shares = simt::dynamic_shared<float2>() + threadIdx.x;
#pragma unroll
  for (int tap = 0; tap < taps; ++tap) shares[(threadIdx.y * taps + tap) * blockDim.x] = {sums[tap][0], sums[tap][1]};
  __syncthreads();
  for (int tap = threadIdx.y; tap < taps && patches > 0; tap += blockDim.y) {
    float2 total{};
    for (unsigned row = 0; row < blockDim.y; ++row) {
      const float2 share = shares[(row * taps + tap) * blockDim.x];
      total = {total.x + share.x, total.y + share.y};
    }
    *reinterpret_cast<float2*>(partial.at(blockIdx.y, 0, tap, first_c + 2 * threadIdx.x)) = total;
  }
}

struct Plan {
  Plan(const Task& task, const simt::DeviceProperties& device)
      : form((task.conv.R.h / 2 - 1) * 3 + (task.conv.stride.h == 1            ? 0
                                            : task.pass == Pass::backward_data ? 2
                                                                               : 1)),
        geometry(geometry_of(form)) {
    const Convolution& conv = task.conv;
    const bool gradient = task.pass == Pass::backward_filter;
    const Image& result = task.pass == Pass::backward_data ? task.x : task.y;
    source_corner = Point{} - conv.pad;
    if (task.pass == Pass::backward_data) source_corner = conv.pad - (geometry.taps - 1);
    if (geometry.spreads) {  // Patches start where the padded image's index is even.
      source_corner = conv.pad / conv.stride - geometry.taps / 2;
      result_corner = conv.pad / conv.stride * conv.stride - conv.pad;
    }

    const int per_vector = 16 / result.element_bytes,
              pairs = even_piece(conv.C / per_vector, run_bytes / 16) * per_vector / 2;
    runs = simt::divide_up(conv.C, 2 * pairs);

    const Point all = (Point{1, result.H, result.W} - result_corner + geometry.patch() - 1) / geometry.patch();
    // Memory limits a 3 x 3 gradient. Large tiles overlap less, so it takes those, as long as each multiprocessor still
    // gets a few. Arithmetic limits the other gradients, and four patches across share out evenly among four warps.
    const bool large = gradient && geometry.taps == 3;
    const int widest = geometry.cells_before(2) > 2 || (gradient && !large) ? 4 : 7;
    int most_cells = geometry.taps == 3 ? 260 : 400;
    if (gradient) most_cells = std::min(large ? 880 : 440, device.shared_bytes_per_block / (2 * run_bytes));
    for (int tallest = 1; tallest <= 4; ++tallest) {
      const Point wanted{1, even_piece(all.h, tallest), even_piece(all.w, widest)}, results = wanted * geometry.patch();
      const Point under{1, geometry.cells_under(results.h), geometry.cells_under(results.w)};
      const auto needed = static_cast<int>(volume(under) + (gradient ? volume(results) : 0));
      const bool too_few = large && volume((all + wanted - 1) / wanted) * conv.N * runs < 4 * device.multiprocessors;
      if (tallest == 1 || (needed <= most_cells && !too_few)) patches = wanted, halo = under, cells = needed;
    }
    tiles = (all + patches - 1) / patches;
    block = dim3(pairs, even_piece(patches.h * patches.w, geometry.most_threads() / pairs));
  }

  /// Two stages, whose room then serves for adding up the block's rows.
  int gradient_shared_bytes() const {
    return std::max<int>(2 * cells * run_bytes, block.x * block.y * geometry.taps * geometry.taps * sizeof(float2));
  }

  Job job(const Task& task) const {
    const bool backward = task.pass == Pass::backward_data;
    const Point size = patches * geometry.patch();
    return {.source = backward ? task.y : task.x,
            .result = backward ? task.x : task.y,
            .w = task.w.data,
            .flip = task.conv.flip != (backward && !geometry.spreads),
            .source_corner = source_corner,
            .result_corner = result_corner,
            .patches = patches,
            .size = size,
            .halo = halo,
            .by_tiles = tiles,
            .by_patches = patches,
            .by_runs = runs,
            .tiles = task.conv.N * tiles.h * tiles.w,
            .epilogue = task.epilogue};
  }

  int form;
  Geometry geometry;
  Point source_corner, result_corner{}, patches, halo, tiles;
  int cells, runs;
  dim3 block;
};

double cost_of(const Task& task, const Costs& costs) {
  const double arithmetic =
      1.0 * task.y.pixels() * task.y.C * (2 * task.w.H * task.w.W + 8) / 128 / costs.multiprocessors;
  return Costs::launch + std::max(costs.memory(task.bytes()), Costs::cycles(arithmetic));
}

void slide(const Task& task, const Plan& plan, Steps& steps) {
  steps.add(cost_of(task, costs_of(steps)), [&] {
    const Job job = plan.job(task);
    with_form<9>(task.type, plan.form, [&]<class T, int Form>() {
      simt::launch_dependent(slide_kernel<T, Form>, job.tiles * plan.runs, plan.block,
                             (plan.cells + task.w.H * task.w.W) * run_bytes, steps.context.stream, job);
    });
  });
}

void correlate(const Task& task, Steps& steps) {
  const Plan plan(task, steps.context.device);
  const int tiles = task.conv.N * plan.tiles.h * plan.tiles.w;
  // All blocks must be resident at once. Shared memory or registers say how many that allows.
  const int shared = plan.gradient_shared_bytes();
  const int by_registers =
      plan.geometry.gradient_blocks() * plan.geometry.most_threads() / round_up(plan.block.x * plan.block.y, 32);
  const int resident = std::min(blocks_that_fit(steps.context.device, shared), by_registers);
  const int most_parts = parts_for(task, simt::divide_up<int>(task.depth(), plan.block.y),
                                   resident * costs_of(steps).multiprocessors / plan.runs);
  const Image dw = task.w.swapped().flipped_if(task.conv.flip);
  const PartialSums sums(dw, simt::divide_up(tiles, simt::divide_up(tiles, most_parts)), dw.C, steps);
  steps.add(cost_of(task, costs_of(steps)), [&] {
    with_form<9>(task.type, plan.form, [&]<class T, int Form>() {
      if constexpr (!geometry_of(Form).spreads) {
        simt::launch_dependent(correlate_kernel<T, Form>, dim3(plan.runs, sums.parts), plan.block, shared,
                               steps.context.stream, plan.job(task), sums);
      }
    });
  });
  add_up(sums, dw, task, steps);
}

/// A tile that overhangs dy multiplies cells of x by zeros.
void convolve(const Task& task, Steps& steps) {
  const Plan plan(task, steps.context.device);
  if (task.pass != Pass::backward_filter) return slide(task, plan, steps);
  const bool overhangs = plan.tiles * plan.patches * plan.geometry.patch() != task.conv.P;
  (overhangs ? with_repair<correlate> : correlate)(task, steps);
}

Support applies(const Task& task, const Context& context) {
  const Convolution& conv = task.conv;
  if (conv.Cg > 1 || conv.Kg > 1) return decline("a group has several channels");
  if (conv.R.h != conv.R.w || (conv.R.h != 3 && conv.R.h != 5 && conv.R.h != 7)) {
    return decline("the filter is not 3 x 3, 5 x 5 or 7 x 7");
  }
  if (conv.dilation != Point{1, 1, 1} || conv.stride.h != conv.stride.w || conv.stride.h > 2) {
    return decline("it takes no dilation, and only strides of 1, 1 or 2, 2");
  }
  if (!is_aligned(task.w.data, 16)) return decline("the filter is not aligned to 16 bytes");
  if (!task.x.has_channel_vectors(16) || !task.y.has_channel_vectors(16)) {
    return decline("pixels are not made of aligned 16-byte vectors");
  }
  if (std::max(task.x.bytes(), task.y.bytes()) > 0x1p34) return decline("a tensor is larger than 16 GiB");
  const bool fits = task.pass != Pass::backward_filter ||
                    Plan(task, context.device).gradient_shared_bytes() <= context.device.shared_bytes_per_block;
  return fits ? accept : decline("two tiles do not fit in one block");
}

constexpr Method method{applies, convolve};

}  // namespace

Rungs depthwise_tiles_rungs() {
  return rungs_of<method>({"depthwise_tiles", "NHWC tiles in shared memory, and the whole filter in registers"},
                          {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
