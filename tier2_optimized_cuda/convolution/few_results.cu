/// @file
/// A first layer's backward data, whose few result channels are made into many by folding cells into them.
///
/// @par Bottleneck
/// With three channels in dx, an implicit GEMM's tile has three useful columns, and dy is loaded once for every tap.
/// @par Idea
/// Call a whole block of dx one pixel. The block depends on one window of dy, through a filter that holds a shifted
/// copy of w for each of its cells. So a 7 x 7 filter with stride 2 and 3 results becomes a forward pass with a 5 x 5
/// filter and 48 results, at a sixteenth of the positions.
/// @par Applies when
/// Backward data with one group, no dilation, and at most 32 for the channels times the strides.
/// In 16 bits, beta is 0.
/// The workspace holds the new filter and the blocks.
/// @par Numerics and ceiling
/// Those of the rung that multiplies. RungInfo half of the new filter is zeros, and what a NaN or an infinity spoils
/// through them is repaired.
#include "tier2_optimized_cuda/convolution/shared/best_product.cuh"
#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"
#include "tier2_optimized_cuda/convolution/shared/repair.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int threads = 256, most_results = 64;

// [shift]
/// A new filter is (row, column, channel) of a block. Its tap t meets that cell through w's tap `cell + lead - t u`.
template <class Bits>
__global__ void shift_filter_kernel(Image w, Point lead, Point stride, PointDivmod by_shape, PointDivmod by_block,
                                    Image to) {
  const int i = static_cast<int>(simt::global_thread_index());
  const auto [filter, at] = by_shape.unflatten(i);  // `at` is (tap down, tap across, k).
  const Point cell = by_block.unflatten(filter).at;
  const int r = cell.d + lead.h - at.d * stride.h, s = cell.h + lead.w - at.h * stride.w, k = at.w, c = cell.w;
  simt::wait_for_previous_kernel();
  if (filter < to.N) static_cast<Bits*>(to.data)[i] = k < w.N && w.contains(r, s) ? w.at<Bits>(k, c, r, s) : 0;
}
// [shift]

/// A thread takes all channels of one cell of dx.
template <class T>
__global__ void spread_blocks_kernel(Image blocks, Point block, PointDivmod by_block, PointDivmod by_shape, Image dx,
                                     Epilogue epilogue) {
  const auto [n, at] = by_shape.unflatten(static_cast<int>(simt::global_thread_index()));
  const auto [p, row] = by_block.h.divide(at.h);
  const auto [q, column] = by_block.w.divide(at.w);
  simt::wait_for_previous_kernel();
  if (n >= dx.N) return;
  const T* sums = &blocks.at<T>(n, (row * block.w + column) * dx.C, p, q);
  for (int c = 0; c < dx.C; ++c) epilogue.store<T>(dx, n, c, at.h, at.w, widen(sums[c]));
}

/// The forward pass on blocks, less its tensors.
Task blocked(Task task) {
  const Convolution old = task.conv;
  const int room = most_results / (old.C * old.stride.h * old.stride.w);
  const int down = std::min(static_cast<int>(std::sqrt(room)), 4);

  Convolution& conv = task.conv;
  conv.stride = {1, down, std::min(room / down, 4)};
  const Point block = conv.stride * old.stride;
  conv.pad = {0, std::max(old.R.h - 1 - old.pad.h, 0) / old.stride.h,
              std::max(old.R.w - 1 - old.pad.w, 0) / old.stride.w};
  conv.C = conv.Cg = old.K, conv.K = conv.Kg = round_up(block.h * block.w * old.C, 8), conv.flip = false;
  conv.H = old.P, conv.P = (old.H + block - 1) / block;
  conv.R = (block - 1 + old.pad) / old.stride + conv.pad + 1;
  task.pass = Pass::forward, task.epilogue = {.alpha = task.epilogue.alpha};
  return task;
}

void convolve(const Task& given, Steps& steps) {
  Task task = blocked(given);
  const Convolution &old = given.conv, &conv = task.conv;
  const Point block = conv.stride * old.stride, lead = old.pad + conv.pad * old.stride;
  const int bytes = size_of(given.type);
  task.x = given.y;
  task.w = take_channels_last(conv.K, conv.C, conv.R.h, conv.R.w, bytes, steps);
  task.y = take_channels_last(conv.N, conv.K, conv.P.h, conv.P.w, bytes, steps);

  steps.add(Costs::launch, [&] {
    simt::launch_dependent(bytes == 4 ? shift_filter_kernel<std::uint32_t> : shift_filter_kernel<std::uint16_t>,
                           simt::divide_up(task.w.pixels() * task.w.C, threads), threads, 0, steps.context.stream,
                           given.w.flipped_if(old.flip), lead, old.stride, PointDivmod({conv.R.h, conv.R.w, task.w.C}),
                           PointDivmod({block.h, block.w, old.C}), task.w);
  });
  convolve_by_best_product(task, steps);
  steps.add(Costs::launch + costs_of(steps).memory(3 * given.x.bytes()), [&] {
    Epilogue rest = given.epilogue;
    rest.alpha = 1;
    with_small_type(given.type, [&]<class T>() {
      simt::launch_dependent(spread_blocks_kernel<T>, simt::divide_up(given.x.pixels(), threads), threads, 0,
                             steps.context.stream, task.y, block, PointDivmod(block), PointDivmod(old.H), given.x,
                             rest);
    });
  });
}

Support applies(const Task& task, const Context& context) {
  const Convolution& conv = task.conv;
  if (1.0 * conv.C * conv.stride.h * conv.stride.w > most_results / 2.0)
    return decline("dx has too many channels to fold");
  if (conv.dilation.h > 1 || conv.dilation.w > 1) return decline("it takes no dilation");
  if (!task.may_round_early()) return decline("with beta, its 16-bit sums would be rounded twice");
  if (conv.pad.h >= conv.R.h || conv.pad.w >= conv.R.w) return decline("the padding is as large as the filter");
  if ((conv.R.h + 4.0) * (conv.R.w + 4) * (conv.K + 8) * most_results > 1 << 30) {
    return decline("the new filter would have more than 2^30 weights");
  }
  return first_objection({some_product_applies(task, context), blocked(task).sums_are_short()});
}

constexpr Method method{applies, with_repair<convolve>};

}  // namespace

Rungs few_results_rungs() {
  return {rung_of<ConvolutionBackwardData, method>(
      {"few_results", "folds blocks of dx into the channels of a first layer", 0, true},
      CUDNN_CONVOLUTION_BWD_DATA_ALGO_1)};
}

}  // namespace tierdnn::tier2
