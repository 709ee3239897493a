/// @file
/// Depthwise convolution, in which every channel has a filter to itself.
///
/// @par Bottleneck
/// With one channel in a group there is no matrix product, and a tile of one is nearly all padding.
/// @par Idea
/// Nothing is summed over channels, so the job is to move each cell once. A thread takes a strip of outputs, one below
/// the other, and keeps the column of cells that they share in registers. Its neighbours take the next channels or the
/// next column, whichever is adjacent in memory, and the L1 cache passes columns from one to another.
/// @par Applies when
/// There are as many groups as channels. Down the image, the filter has at most 7 taps, no dilation and a stride of at
/// most 2. Only the filter's gradient needs a workspace.
/// @par Numerics and ceiling
/// Deterministic, with float sums. Memory bandwidth limits 3 x 3 filters, and instruction issue the larger ones.
#include "tier2_optimized_cuda/convolution/shared/forms.cuh"
#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int threads = 256, most_taps = 7;

/// `taps` bounds the filter's height, and a thread has `strip` outputs.
struct Form {
  constexpr int rows() const { return (strip - 1) * stride + taps; }

  int taps, stride, strip;
};

/// The kernels are compiled for each of these. Networks for 224 x 224 images halve them down to 7.
constexpr std::array forms{Form{3, 1, 7}, Form{3, 1, 14}, Form{3, 2, 7}, Form{7, 1, 7}, Form{7, 1, 14}, Form{7, 2, 7}};

/// Bit i says whether row `first + i` is in the image, for the first `count` rows.
__device__ unsigned rows_inside(const Image& image, int first, int count) {
  const auto below = [](int row) { return (1U << min(max(row, 0), 31)) - 1; };
  return below(min(image.H - first, count)) & ~below(-first);
}

/// Cells one below the other. All loads start before the first is used.
template <class T, int Rows>
__device__ __forceinline__ void load_column(float (&values)[Rows], const T* top, int pitch, unsigned inside) {
  T cells[Rows];
#pragma unroll
  for (int i = 0; i < Rows; ++i) cells[i] = (inside >> i & 1) != 0 ? top[std::int64_t{i} * pitch] : T{};
#pragma unroll
  for (int i = 0; i < Rows; ++i) values[i] = widen(cells[i]);
}

/// Threads are numbered by image, run of channels, strip, column, and channel within the run.
struct Slide {
  Axis down, across;
  Image source, w, result;
  int run;
  Epilogue epilogue;
  PointDivmod by_place;
  FastDivmod by_runs, by_phases_down, by_phases_across;
};

template <class T, int Index>
__global__ void __launch_bounds__(threads) slide_kernel(const __grid_constant__ Slide p) {
  constexpr Form F = forms[Index];
  const auto [plane, place] = p.by_place.unflatten(static_cast<int>(simt::global_thread_index()));
  const auto [n, run] = p.by_runs.divide(plane);
  const auto [strip, phase_down] = p.by_phases_down.divide(place.d);
  const auto [q, phase_across] = p.by_phases_across.divide(place.h);
  const int c = run * p.run + place.w, R = p.down.taps[phase_down];
  simt::wait_for_previous_kernel();
  if (n >= p.result.N || c >= p.result.C) return;

  // [slide]
  const int top = p.down.start(strip * F.strip) + p.down.offset(phase_down, 0);
  const unsigned inside = rows_inside(p.source, top, F.rows() - F.taps + R);
  const T* const first_row = &p.source.at<T>(n, c, top, 0);
  const T* const filter = &p.w.at<T>(c, 0, p.down.tap(phase_down, 0), 0);
  float sums[F.strip] = {};
  for (int s = 0; s < p.across.taps[phase_across]; ++s) {
    const int w = p.across.start(q) + p.across.offset(phase_across, s);
    if (w < 0 || w >= p.source.W) continue;
    float cells[F.rows()], weights[F.taps];
    load_column(cells, first_row + w * p.source.stride_w, static_cast<int>(p.source.stride_h), inside);
    load_column(weights, filter + p.across.tap(phase_across, s), p.down.tap_step * p.w.W, (1U << R) - 1);
#pragma unroll
    for (int r = 0; r < F.taps; ++r) {
      if (r >= R) break;
#pragma unroll
      for (int i = 0; i < F.strip; ++i) sums[i] += cells[i * F.stride + r] * weights[r];
    }
  }
  // [slide]

  const int h = p.down.result_cell(strip * F.strip, phase_down);
  const std::int64_t first = p.result.offset(n, c, h, place.h), pitch = p.down.phases * p.result.stride_h;
  constexpr int outputs = F.strip;
  const auto for_each_output = [&](const auto& body) {
#pragma unroll
    for (int i = 0; i < outputs; ++i) {
      if (i * p.down.phases < p.result.H - h) body(sums[i], first + i * pitch);
    }
  };
  if (!p.epilogue.changes_nothing()) {
    for_each_output([&](float& sum, std::int64_t at) { sum = p.epilogue.apply<T>(sum, at, c); });
  }
  for_each_output([&](float sum, std::int64_t at) { static_cast<T*>(p.result.data)[at] = narrow<T>(sum); });
}

/// A block takes one run of channels and one part of the strips. Its axes are the channel, the strip and the tap s.
struct Correlation {
  Axis down, across;
  Image x, dy;
  PartialSums sums;
  PointDivmod by_place;
  int strips, strips_per_part;
};

template <class T, int Index>
__global__ void __launch_bounds__(threads, 2) correlate_kernel(const __grid_constant__ Correlation p) {
  constexpr Form F = forms[Index];
  const int first_c = blockIdx.x * blockDim.x, c = first_c + threadIdx.x, R = p.down.taps[0];
  const int first = blockIdx.y * p.strips_per_part, end = c < p.x.C ? min(first + p.strips_per_part, p.strips) : 0;
  float sums[F.taps] = {};
  simt::wait_for_previous_kernel();

  for (int index = first + threadIdx.y; index < end; index += blockDim.y) {
    const auto [n, place] = p.by_place.unflatten(index);
    const int top = p.down.start(place.h * F.strip), w = p.across.start(place.w) + p.across.offset(0, threadIdx.z);
    const int rows = min(p.dy.H - place.h * F.strip, F.strip);
    if (w < 0 || w >= p.x.W) continue;
    float x[F.rows()], dy[F.strip];
    load_column(x, &p.x.at<T>(n, c, top, w), static_cast<int>(p.x.stride_h),
                rows_inside(p.x, top, (rows - 1) * F.stride + R));
    load_column(dy, &p.dy.at<T>(n, c, place.h * F.strip, place.w), static_cast<int>(p.dy.stride_h), (1U << rows) - 1);
#pragma unroll
    for (int i = 0; i < F.strip; ++i) {
      if (i >= rows) break;  // dy is 0 from here on, but x may be NaN.
#pragma unroll
      for (int r = 0; r < F.taps; ++r) sums[r] += x[i * F.stride + r] * dy[i];
    }
  }

  // The threads that shared out the strips add up their sums, in order.
  __shared__ float shares[threads * F.taps];
  const int weights = R * blockDim.z * blockDim.x;
#pragma unroll
  for (int r = 0; r < F.taps; ++r) {
    if (r < R) shares[threadIdx.y * weights + (r * blockDim.z + threadIdx.z) * blockDim.x + threadIdx.x] = sums[r];
  }
  __syncthreads();
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  for (int i = thread; i < weights; i += blockDim.x * blockDim.y * blockDim.z) {
    float sum = 0;
    for (unsigned share = 0; share < blockDim.y; ++share) sum += shares[share * weights + i];
    if (const int k = first_c + i % blockDim.x; k < p.x.C) *p.sums.at(blockIdx.y, k, i / blockDim.x, 0) = sum;
  }
}

struct Plan {
  Plan(const Task& task, int most_run) : down(axis_of(task, &Point::h)), across(axis_of(task, &Point::w)) {
    run = task.x.stride_c == 1 ? even_piece(task.conv.C, most_run) : 1, runs = simt::divide_up(task.conv.C, run);
    form = (std::ranges::max(down.taps) > 3 ? 3 : 0) + (down.stride == 2 ? 2 : down.positions > 7);
    strips = simt::divide_up(down.positions, forms[form].strip);
  }

  double cost(const Task& task, const Costs& costs) const {
    const double instructions = 1.0 * task.y.pixels() * task.y.C * (3.5 * task.w.H * task.w.W + 50);
    return 2 * Costs::launch +
           std::max(costs.memory(task.bytes()), Costs::cycles(instructions / 128 / costs.multiprocessors));
  }

  Axis down, across;
  int form, run, runs, strips;
};

void slide(const Task& task, Steps& steps) {
  const Image& result = task.result();
  const Plan plan(task, 64);
  steps.add(plan.cost(task, costs_of(steps)), [&] {
    const Point places{plan.strips * plan.down.phases, result.W, plan.run};
    const Slide p{plan.down, plan.across,      task.source(),     task.w, result, plan.run, task.epilogue, places,
                  plan.runs, plan.down.phases, plan.across.phases};
    const auto blocks = static_cast<unsigned>(simt::divide_up(volume(places) * plan.runs * result.N, threads));
    with_form<forms.size()>(task.type, plan.form, [&]<class T, int Index>() {
      simt::launch_dependent(slide_kernel<T, Index>, blocks, threads, 0, steps.context.stream, p);
    });
  });
}

void correlate(const Task& task, Steps& steps) {
  const int S = task.w.W;
  const Plan plan(task, std::min(threads / S / 2, 32));
  const int sharers = threads / S / plan.run;
  const dim3 block(plan.run, plan.run == 1 && sharers > 32 ? sharers / 32 * 32 : sharers, S);
  const int strips = task.conv.N * plan.strips * task.y.W;
  const int wanted_parts =
      parts_for(task, simt::divide_up<int>(task.depth(), block.y), 16 * costs_of(steps).multiprocessors / plan.runs);
  const int strips_per_part =
      simt::divide_up(strips, std::min(wanted_parts, simt::divide_up<int>(strips, 2 * block.y)));
  const PartialSums sums(task.w, simt::divide_up(strips, strips_per_part), 1, steps);
  steps.add(plan.cost(task, costs_of(steps)), [&] {
    const Correlation p{plan.down, plan.across,    task.x, task.y, sums, Point{1, plan.strips, task.y.W},
                        strips,    strips_per_part};
    with_form<forms.size()>(task.type, plan.form, [&]<class T, int Index>() {
      simt::launch_dependent(correlate_kernel<T, Index>, dim3(plan.runs, sums.parts), block, 0, steps.context.stream,
                             p);
    });
  });
  add_up(sums, task, steps);
}

Support applies(const Task& task, const Context&) {
  const Convolution& conv = task.conv;
  if (conv.Cg > 1 || conv.Kg > 1) return decline("a group has several channels");
  if (conv.R.h > most_taps || conv.R.w > threads / 2) return decline("the filter is larger than 7 x 128");
  if (conv.dilation.h > 1 || conv.stride.h > 2 || !phases_fit(task))
    return decline("the dilation or the stride is too large");
  const double cells = 1.0 * conv.N * conv.C * std::max(volume(conv.H), volume(conv.P));
  const bool fits = cells <= 1 << 29 && std::max(task.x.stride_h, task.y.stride_h) <= 1 << 30;
  return fits ? accept : decline("a tensor has more than 2^29 elements");
}

void convolve(const Task& task, Steps& steps) { (task.pass == Pass::backward_filter ? correlate : slide)(task, steps); }

constexpr Method method{applies, convolve};

}  // namespace

Rungs depthwise_rungs() {
  return rungs_of<method>({"depthwise", "a thread keeps a column of one channel's cells in registers"},
                          {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
