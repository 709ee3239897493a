/// @file
/// The `dot_products` rung: a tiny pointwise layer, for which all that counts is how often it waits for memory.
///
/// @par Bottleneck
/// A squeeze-and-excitation layer has one pixel in each image, so its GEMM is a few tiles. Each of those walks along K
/// and waits for memory at every step, while nearly all of the GPU is idle.
/// @par Idea
/// Use the idle GPU to wait only once. Cut each result's dot product into slices of 8 terms, and give each slice a
/// thread, which starts all its loads before it needs the first. A block adds up the slices in shared memory.
/// @par Applies when
/// A pointwise layer of one group, whose pixels are evenly spaced through the batch, and with at most 2^25 products.
/// It needs no workspace.
/// @par Numerics and ceiling
/// Deterministic, in plain float. Nothing is loaded that serves twice, so beyond tiny layers the caches are the limit.
#include <bit>

#include "tier2_optimized_cuda/convolution/common/solver.cuh"
#include "tier2_optimized_cuda/tuning/shapes.hpp"

namespace tierdnn::tier2 {
namespace {
namespace dot_products {

constexpr int threads = 256, slice_terms = 8;

/// An operand. Each of its rows is one side of some dot products.
struct Rows {
  const void* data;
  int count;
  std::int64_t stride, term_stride, result_stride;
};

/// A result for each row of `a` with each of `b`. Neighbouring results differ in the row of `b`.
struct Params {
  Rows a, b;
  FastDivmod by_rows_of_b;
  int terms, slices;
  bool warps_follow_terms;  ///< Otherwise a warp lies along the results. It follows whatever is adjacent in memory.
  bool channel_is_of_b, is_float;
  void* result;
  FusedEpilogue epilogue;
};

// [kernel]
template <class T>
__global__ void __launch_bounds__(threads) dot_products_kernel(const __grid_constant__ Params p) {
  __shared__ float sums[2 * threads];
  const int slice = p.warps_follow_terms ? threadIdx.x : threadIdx.y;
  const int mine = p.warps_follow_terms ? threadIdx.y : threadIdx.x;
  const auto [i, j] = p.by_rows_of_b.divide(blockIdx.x * (p.warps_follow_terms ? blockDim.y : blockDim.x) + mine);
  const T* const a = static_cast<const T*>(p.a.data) + min(i, p.a.count - 1) * p.a.stride;
  const T* const b = static_cast<const T*>(p.b.data) + j * p.b.stride;
  simt::wait_for_previous_kernel();

  float sum = 0;
  for (int first = slice; first < p.terms; first += slice_terms * p.slices) {
    T from_a[slice_terms], from_b[slice_terms];
#pragma unroll
    for (int t = 0; t < slice_terms; ++t) {
      const int k = first + t * p.slices;
      from_a[t] = k < p.terms ? a[k * p.a.term_stride] : T{};
      from_b[t] = k < p.terms ? b[k * p.b.term_stride] : T{};
    }
#pragma unroll
    for (int t = 0; t < slice_terms; ++t) sum += widen(from_a[t]) * widen(from_b[t]);
  }

  float* const my_sums = sums + mine * (p.slices + 1);  // The spare word spreads the results over the banks.
  my_sums[slice] = sum;
  __syncthreads();
  if (slice > 0 || i >= p.a.count) return;
  for (int other = 1; other < p.slices; ++other) sum += my_sums[other];
  const std::int64_t at = i * p.a.result_stride + j * p.b.result_stride;
  store_as<T>(p.result, p.is_float, at, p.epilogue.apply<T>(sum, at, p.channel_is_of_b ? j : i));
}
// [kernel]

/// An image as a matrix, with a row for each pixel.
std::int64_t pixel_stride(const Image& image) { return image.plane() == 1 ? image.stride_n : image.stride_w; }

/// The pass's two operands. The second has a row for each of the result's channels.
std::pair<Rows, Rows> operands_of(const ConvProblem& problem) {
  const Image &x = problem.x, &w = problem.w, &y = problem.y;
  switch (problem.pass) {
    case Pass::fprop:
      return {{x.data, x.pixels(), pixel_stride(x), x.stride_c, pixel_stride(y)},
              {w.data, w.N, w.stride_n, w.stride_c, y.stride_c}};
    case Pass::dgrad:
      return {{y.data, y.pixels(), pixel_stride(y), y.stride_c, pixel_stride(x)},
              {w.data, w.C, w.stride_c, w.stride_n, x.stride_c}};
    default:
      return {{y.data, y.C, y.stride_c, pixel_stride(y), w.stride_n},
              {x.data, x.C, x.stride_c, pixel_stride(x), w.stride_c}};
  }
}

/// How many cache lines a warp's load touches, if the warp has so many `rows` and as many terms as then fill it.
double lines_for(const Rows& operand, int rows, int element_bytes) {
  const auto lines = [&](int count, std::int64_t stride) {
    return std::min<double>(count, 1 + (count - 1.0) * stride * element_bytes / 128);
  };
  return lines(rows, operand.stride) * lines(32 / rows, operand.term_stride);
}

struct Plan {
  /// Tries each operand as `b`, and a warp along either side of it.
  explicit Plan(const ConvProblem& problem) {
    const auto [first, second] = operands_of(problem);
    const int terms = problem.gemm_k(), bytes = size_of(problem.type);
    const auto enough = static_cast<int>(std::bit_ceil<unsigned>(simt::divide_up(terms, slice_terms)));
    for (const bool in_order : {true, false}) {
      for (const bool follow_terms : {true, false}) {
        const Rows &a = in_order ? first : second, &b = in_order ? second : first;
        const int slices = std::min(enough, follow_terms ? 64 : 32), results = threads / slices;
        const int rows = follow_terms ? std::max(32 / slices, 1) : std::min(results, 32);
        const double rows_of_a = std::min<double>(simt::divide_up(rows, b.count), a.count);
        const double touched =
            lines_for(b, rows, bytes) + rows_of_a * lines_for({.term_stride = a.term_stride}, rows, bytes);
        if (touched >= lines) continue;
        lines = touched;
        blocks = simt::divide_up(a.count * b.count, results);
        block = follow_terms ? dim3(slices, results) : dim3(results, slices);
        params = {a,
                  b,
                  b.count,
                  terms,
                  slices,
                  follow_terms,
                  in_order,
                  problem.result().is_float(),
                  problem.result().data,
                  problem.epilogue};
      }
    }
  }

  double lines = Schedule::no_estimate;  ///< That a warp touches for each term.
  int blocks = 0;
  dim3 block;
  Params params{};
};

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  const Plan plan(problem);
  const int terms_each = simt::divide_up(plan.params.terms, plan.params.slices);
  schedule.add(tuning::dot_products(schedule.context.device, plan.blocks, terms_each, plan.lines), [&] {
    with_small_type(problem.type, [&]<class T>() {
      simt::launch_dependent(dot_products_kernel<T>, plan.blocks, plan.block, 0, schedule.context.stream, plan.params);
    });
  });
}

Support applies(const ConvProblem& problem, const Context&) {
  const Convolution& conv = problem.conv;
  if (!is_pointwise(conv) || conv.groups > 1) return decline("it takes only a pointwise layer of one group");
  for (const Image* image : {&problem.x, &problem.y}) {
    if (image->plane() > 1 && !image->has_even_pixels()) return decline("the pixels are not evenly spaced");
  }
  if (1.0 * problem.x.pixels() * conv.C * conv.K > 1 << 25) return decline("there are more than 2^25 products");
  return sum_is_short(problem.gemm_k(), longest_float_sum);
}

}  // namespace dot_products
}  // namespace

Rungs dot_products_rungs() {
  return rungs_for_all_passes({dot_products::applies, dot_products::schedule_pass, true},
                              {"dot_products", "a thread for every 8 terms, so that a tiny layer waits only once"},
                              {CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM});
}

}  // namespace tierdnn::tier2
