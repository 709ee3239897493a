/// @file
/// Many narrow groups, as in ResNeXt, which are made into a few wide ones.
///
/// @par Bottleneck
/// A group of four channels is far narrower than a tile of any implicit GEMM, and its share of a pixel is a fraction
/// of a sector. The direct rungs take one group at a time, so they waste most of each load.
/// @par Idea
/// Merge neighbouring groups until they are a tile wide. The wide filter has the narrow ones along its diagonal, and
/// zeros elsewhere. Multiplying those zeros on tensor cores costs less than the wasted loads did.
/// @par Applies when
/// Groups of several channels that do not fill tiles, and a math type that allows tensor cores.
/// The workspace holds the wide filter, or its gradient.
/// @par Numerics and ceiling
/// Those of the rung that multiplies. What a NaN or an infinity spoils through the zeros is repaired.
#include "tier2_optimized_cuda/convolution/shared/best_product.cuh"
#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"
#include "tier2_optimized_cuda/convolution/shared/repair.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int threads = 256;

// [diagonal]
struct Diagonal {
  /// Where filter k's own channels start in the wide filter.
  __device__ int first_channel(int k) const { return k % wide_Kg / Kg * Cg; }

  int Cg, Kg, wide_Kg;
};

/// A thread writes one weight of the wide filter, which is packed with its channels innermost.
template <class Bits>
__global__ void widen_filter_kernel(Image w, Diagonal diagonal, PointDivmod by_shape, void* wide) {
  const int i = static_cast<int>(simt::global_thread_index());
  const auto [k, at] = by_shape.unflatten(i);
  const int r = at.d, s = at.h, c = at.w - diagonal.first_channel(k);
  simt::wait_for_previous_kernel();
  if (k < w.N) static_cast<Bits*>(wide)[i] = c >= 0 && c < w.C ? w.at<Bits>(k, c, r, s) : 0;
}
// [diagonal]

template <class T>
__global__ void pick_diagonal_kernel(Image wide, Diagonal diagonal, PointDivmod by_shape, Image dw, Epilogue epilogue) {
  const auto [k, at] = by_shape.unflatten(static_cast<int>(simt::global_thread_index()));
  const int r = at.d, s = at.h, c = at.w;
  simt::wait_for_previous_kernel();
  if (k < dw.N) epilogue.store<T>(dw, k, c, r, s, wide.at<float>(k, diagonal.first_channel(k) + c, r, s));
}

/// The fewest groups that fill whole tiles together. If those do not divide the groups evenly, all are merged.
int groups_to_merge(const Convolution& conv) {
  const int enough = Groups::multiple / std::gcd(Groups::multiple, std::gcd(conv.Cg, conv.Kg));
  return conv.groups % enough == 0 ? enough : conv.groups;
}

/// The wide task, less its filter.
Task merged(Task task) {
  Convolution& conv = task.conv;
  const int count = groups_to_merge(conv);
  conv.groups /= count, conv.Cg *= count, conv.Kg *= count;
  return task;
}

void convolve(const Task& given, Steps& steps) {
  Task task = merged(given);
  const Image& w = given.w;
  const Diagonal diagonal{given.conv.Cg, given.conv.Kg, task.conv.Kg};
  const bool gradient = task.pass == Pass::backward_filter;
  const Image wide = take_channels_last(w.N, task.conv.Cg, w.H, w.W, gradient ? 4 : w.element_bytes, steps);
  const double moving = Costs::launch + costs_of(steps).memory(wide.bytes());
  task.w = wide;

  if (!gradient) {
    steps.add(moving, [&] {
      simt::launch_dependent(
          w.element_bytes == 4 ? widen_filter_kernel<std::uint32_t> : widen_filter_kernel<std::uint16_t>,
          simt::divide_up(wide.pixels() * wide.C, threads), threads, 0, steps.context.stream, w, diagonal,
          PointDivmod({w.H, w.W, wide.C}), wide.data);
    });
    return convolve_by_best_product(task, steps);
  }

  task.epilogue = {};
  convolve_by_best_product(task, steps);
  steps.add(moving, [&] {
    with_small_type(task.type, [&]<class T>() {
      simt::launch_dependent(pick_diagonal_kernel<T>, simt::divide_up(w.pixels() * w.C, threads), threads, 0,
                             steps.context.stream, wide, diagonal, PointDivmod({w.H, w.W, w.C}), w, given.epilogue);
    });
  });
}

Support applies(const Task& task, const Context& context) {
  const int count = groups_to_merge(task.conv);
  if (count == 1) return decline("there are no narrow groups to merge");
  if (task.conv.Cg == 1) return decline("a group has only one channel");
  if (const Support support = tensor_cores_allowed(task); support.reason_to_decline) return support;
  if (task.w.pixels() * (1.0 * task.conv.Cg * count + 8) > 1 << 30) {
    return decline("the wide filter would have more than 2^30 weights");
  }
  return some_product_applies(merged(task), context);
}

/// The filter's gradient keeps only the diagonal, which no other group reaches.
constexpr Method method{applies, [](const Task& task, Steps& steps) {
                          (task.pass == Pass::backward_filter ? convolve : with_repair<convolve>)(task, steps);
                        }};

}  // namespace

Rungs merged_groups_rungs() {
  return rungs_of<method>({"merged_groups", "merges narrow groups under a block-diagonal filter", 0, true},
                          {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
