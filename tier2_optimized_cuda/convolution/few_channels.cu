/// @file
/// A network's first layer, whose few channels are made into many by folding taps into them.
///
/// @par Bottleneck
/// The implicit GEMM rungs step through the depth in whole vectors or whole tile rows of one tap's channels.
/// With three channels, most of what they load and multiply is padding.
/// @par Idea
/// With channels innermost, a row of a window is one run of memory. Call that run a pixel: the pixels of the new image
/// overlap, which costs nothing, and its filter is one tap wide. A padded copy of x also interleaves the rows that a
/// stride steps over, so a 7 x 7 filter on 3 channels with stride 2 becomes 4 x 1 on 42, with stride 1.
/// The cheapest implicit GEMM rung then does the work.
/// @par Applies when
/// The forward and backward-filter passes, with at most 32 channels in one group and no dilation.
/// The workspace holds the copies. Backward data has few channels in its result instead, and a rung of its own.
/// @par Numerics and ceiling
/// Those of the rung that multiplies. Padding taps have zero weights, and what a NaN or an infinity spoils through
/// them is repaired.
#include "tier2_optimized_cuda/convolution/shared/best_product.cuh"
#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"
#include "tier2_optimized_cuda/convolution/shared/repair.cuh"

namespace tierdnn::tier2 {

namespace {

constexpr int threads = 256;

/// Where the copy keeps things: `rows` rows share a cell of `cell` elements, in the order (row, channel).
struct Folding {
  int rows, cell;
  FastDivmod by_cell, by_channels;
};

// [fold]
/// A thread gathers one 16-byte vector of the copy, whose rows are `by_shape`'s.
template <class Bits>
__global__ void __launch_bounds__(threads)
    fold_kernel(Image from, Point pad, Folding folding, PointDivmod by_shape, uint4* to) {
  constexpr int vector = 16 / sizeof(Bits);
  const int i = static_cast<int>(simt::global_thread_index());
  const auto [n, at] = by_shape.unflatten(i);
  simt::wait_for_previous_kernel();
  if (n >= from.N) return;

  const Bits* image = &from.at<Bits>(n, 0, 0, 0);
  alignas(16) Bits values[vector];
#pragma unroll
  for (int j = 0; j < vector; ++j) {
    const auto [column, within_cell] = folding.by_cell.divide(at.w * vector + j);
    const auto [row, c] = folding.by_channels.divide(within_cell);
    const int h = at.h * folding.rows + row - pad.h, w = column - pad.w;
    values[j] = row < folding.rows && from.contains(h, w) ? image[from.offset(0, c, h, w)] : 0;
  }
  to[i] = *reinterpret_cast<const uint4*>(values);
}
// [fold]

template <class T>
__global__ void unfold_kernel(Image folded, Folding folding, PointDivmod by_shape, Image dw, Epilogue epilogue) {
  const auto [k, at] = by_shape.unflatten(static_cast<int>(simt::global_thread_index()));
  const int c = at.d, r = at.h, s = at.w;
  simt::wait_for_previous_kernel();
  if (k >= dw.N) return;
  const float sum = folded.at<float>(k, s * folding.cell + r % folding.rows * dw.C + c, r / folding.rows, 0);
  epilogue.store<T>(dw, k, c, r, s, sum);
}

/// Fills `to`, which is one pixel wide: each of its pixels is a whole folded row.
void fold(const Image& from, Point pad, const Folding& folding, const Image& to, Steps& steps) {
  steps.add(Costs::launch + 1.3 * costs_of(steps).memory(from.bytes() + to.bytes()), [&] {
    const int vectors = to.C * to.element_bytes / 16;
    simt::launch_dependent(from.element_bytes == 4 ? fold_kernel<std::uint32_t> : fold_kernel<std::uint16_t>,
                           simt::divide_up(to.pixels() * vectors, threads), threads, 0, steps.context.stream, from, pad,
                           folding, PointDivmod({1, to.H, vectors}), static_cast<uint4*>(to.data));
  });
}

/// The folded task, less its tensors. Every window must start on a 16-byte boundary.
struct Folded {
  explicit Folded(const Task& task) : task(task) {
    const Convolution& given = task.conv;
    const int vector = 16 / size_of(task.type), rows = given.stride.h;
    const int cell = round_up(rows * given.C, vector / std::gcd(vector, given.stride.w));
    folding = {rows, cell, cell, given.C};

    Convolution& conv = this->task.conv;
    conv.C = conv.Cg = round_up(given.R.w * cell, vector);
    conv.R = {1, simt::divide_up(given.R.h, rows), 1};
    conv.H = conv.P + conv.R - 1;
    conv.pad = {}, conv.stride = {1, 1, 1}, conv.flip = false;
  }

  Task task;
  Folding folding;
};

// [convolve]
void convolve(const Task& given, Steps& steps) {
  auto [task, folding] = Folded(given);
  const Convolution& conv = task.conv;
  const int bytes = size_of(task.type), step = given.conv.stride.w * folding.cell;

  task.x = take_channels_last(conv.N, (conv.P.w - 1) * step + conv.C, conv.H.h, 1, bytes, steps);
  fold(given.x, given.conv.pad, folding, task.x, steps);
  task.x.C = conv.C, task.x.W = conv.P.w, task.x.stride_w = step;  // The same memory, as overlapping pixels.

  const Image w = given.w.flipped_if(given.conv.flip);
  const bool forward = task.pass == Pass::forward;
  task.w = take_channels_last(conv.K, conv.C, conv.R.h, 1, forward ? bytes : sizeof(float), steps);
  if (forward) {
    fold(w, {}, folding, task.w, steps);
  } else {
    task.epilogue = {};
  }
  const double cost_before = steps.cost;
  convolve_by_best_product(task, steps);
  // [convolve]
  // Overlapping pixels straddle cache lines, which slows a product that is limited by its loads.
  if (conv.math != CUDNN_FMA_MATH) steps.cost += 0.6 * (steps.cost - cost_before);
  if (forward) return;

  steps.add(Costs::launch, [&, &folded = task.w, &how = folding] {
    Epilogue epilogue = given.epilogue;
    epilogue.z = w.data;
    with_small_type(given.type, [&]<class T>() {
      simt::launch_dependent(unfold_kernel<T>, simt::divide_up(w.pixels() * w.C, threads), threads, 0,
                             steps.context.stream, folded, how, PointDivmod({w.C, w.H, w.W}), w, epilogue);
    });
  });
}

Support applies(const Task& task, const Context& context) {
  const Convolution& conv = task.conv;
  if (conv.C > 32) return decline("there are more than 32 channels");
  if (conv.dilation.h > 1 || conv.dilation.w > 1) return decline("it takes no dilation");
  if (conv.stride.h > conv.R.h || conv.stride.w > conv.R.w) return decline("the windows leave gaps");
  if (1.0 * conv.N * (conv.P.h + conv.R.h) * (conv.H.w + 2.0 * conv.pad.w + 8) * (conv.stride.h * conv.C + 8) >
      1 << 30) {
    return decline("the copy of x would have more than 2^30 elements");
  }
  return first_objection({some_product_applies(task, context), Folded(task).task.sums_are_short()});
}

/// The filter's gradient throws the padding taps away.
constexpr Method method{applies, [](const Task& task, Steps& steps) {
                          (task.pass == Pass::backward_filter ? convolve : with_repair<convolve>)(task, steps);
                        }};

}  // namespace

Rungs few_channels_rungs() {
  Rungs rungs = rungs_of<method>({"few_channels", "folds taps into the channels of a first layer", 0, true},
                                 {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
  std::erase_if(rungs, [](const Rung& rung) { return rung.operation == ConvolutionBackwardData::operation; });
  return rungs;
}

}  // namespace tierdnn::tier2
