/// @file
/// Convolution as im2col and a library's matrix product.
///
/// @par Bottleneck
/// A tier 1 thread makes two global loads for every multiply-add, so the arithmetic units mostly wait.
/// @par Idea
/// Copy every window of x into a column of a matrix. The convolution is then the filters times that matrix, one
/// product for each group, and cuBLAS already multiplies matrices at close to the GPU's peak.
/// @par Applies when
/// One image's matrices fit in a chunk. Any type and strides, since the copies put everything in one layout.
/// The workspace holds one chunk of images at a time: at most 256 MiB, and for the filter's gradient its sums too.
/// @par Numerics and ceiling
/// Deterministic. Sums stay in float or double until the last store. The matrix repeats x once for every tap, and
/// writing and reading it is time in which nothing is multiplied.
#include "api/contract/workspace.hpp"
#include "simt/blas.hpp"
#include "tier2_optimized_cuda/convolution/im2col_kernels.cuh"
#include "tier2_optimized_cuda/convolution/shared/cost.hpp"

namespace tierdnn::tier2 {
namespace {

/// The matrices' sizes, and how many images go through them at a time.
struct Plan {
  explicit Plan(const ConvolutionProblem& p) : conv(p.conv), taps(conv.Cg * static_cast<int>(volume(conv.R))) {
    const double tensor_bytes = static_cast<double>(p.x.elements() + p.y.elements()) * size_of(p.x.type);
    const double budget = std::min<double>(256 << 20, 2 * tensor_bytes + (60 << 20));
    const double column_bytes = (1.0 * conv.groups * taps + conv.K) * std::max(size_of(p.x.type), 4);
    const double spare_columns = budget / column_bytes - row_alignment;
    const auto most = static_cast<int>(std::min<double>(spare_columns / static_cast<double>(volume(conv.P)), conv.N));
    if (most < 1) return;
    images = simt::divide_up(conv.N, simt::divide_up(conv.N, most));  // Even chunks, rather than a small last one.
    pitch = simt::divide_up(columns({0, images}), row_alignment) * row_alignment;
  }

  int columns(Chunk chunk) const { return chunk.images * static_cast<int>(volume(conv.P)); }

  template <class Body>
  void for_each_chunk(const Body& body) const {
    for (int first = 0; first < conv.N; first += images) body(Chunk{first, std::min(images, conv.N - first)});
  }

  /// `groups` matrices of `rows` rows each, one below the other.
  template <class T>
  simt::Matrix batch(RowMajor<T> matrix, int rows) const {
    return {matrix.data, matrix.pitch, std::int64_t{rows} * matrix.pitch};
  }

  static constexpr int row_alignment = 8;  // In elements. cuBLAS's fastest kernels want rows on 16-byte boundaries.
  Indexing conv;
  int taps;  ///< The weights in one filter.
  int images = 0, pitch = 0;
};

/// The matrix that a pass computes holds sums, and the others hold T.
template <class Pass, class T>
struct Matrices {
  template <class Computed>
  using Entry = std::conditional_t<std::is_same_v<Pass, Computed>, Accumulator<T>, T>;

  Matrices(const ConvolutionProblem& p, const Plan& plan, void* workspace) {
    WorkspaceCutter cutter(workspace);
    x = {cutter.take<Entry<ConvolutionBackwardData>>(std::int64_t{plan.pitch} * plan.taps * p.conv.groups), plan.pitch};
    y = {cutter.take<Entry<ConvolutionForward>>(std::int64_t{plan.pitch} * p.conv.K), plan.pitch};
    if constexpr (std::is_same_v<Pass, ConvolutionBackwardFilter>) {
      w = {cutter.take<Accumulator<T>>(p.w.elements()), plan.taps};
    } else {
      w = {static_cast<T*>(p.w.data), plan.taps};
    }
    bytes = cutter.used();
  }

  RowMajor<Entry<ConvolutionBackwardData>> x;    ///< (c, r) by (n, p).
  RowMajor<Entry<ConvolutionBackwardFilter>> w;  ///< k by (c, r).
  RowMajor<Entry<ConvolutionForward>> y;         ///< k by (n, p).
  std::size_t bytes;
};

void multiply(const Context& context, const Convolution& conv, simt::Gemm product) {
  product.allow_tf32 = conv.math != CUDNN_FMA_MATH;
  context.blas->gemm(context.stream, product);
}

// [forward]
/// y = w x
template <class T>
void convolve(const ConvolutionForward& pass, const Plan& plan, const Context& context) {
  const ConvolutionProblem p(pass);
  const Indexing& conv = plan.conv;
  const Matrices<ConvolutionForward, T> matrix(p, plan, context.workspace);
  plan.for_each_chunk([&](Chunk chunk) {
    launch_columns(unroll_kernel<T>, conv.P, conv.C, context.stream, conv, chunk, p, p.x, matrix.x);
    multiply(context, conv,
             simt::Gemm{.m = conv.Kg,
                        .n = plan.columns(chunk),
                        .k = plan.taps,
                        .batch = conv.groups,
                        .a = plan.batch(matrix.w, conv.Kg),
                        .b = plan.batch(matrix.x, plan.taps),
                        .c = plan.batch(matrix.y, conv.Kg)});
    launch_columns(scatter_outputs_kernel<T>, conv.P, conv.K, context.stream, conv, chunk, matrix.y, p.y, p.blend);
  });
}
// [forward]

/// dx = transpose(w) dy
template <class T>
void convolve(const ConvolutionBackwardData& pass, const Plan& plan, const Context& context) {
  const ConvolutionProblem p(pass);
  const Indexing& conv = plan.conv;
  const Matrices<ConvolutionBackwardData, T> matrix(p, plan, context.workspace);
  plan.for_each_chunk([&](Chunk chunk) {
    launch_columns(gather_outputs_kernel<T>, conv.P, conv.K, context.stream, conv, chunk, p.y, matrix.y);
    multiply(context, conv,
             simt::Gemm{.m = plan.taps,
                        .n = plan.columns(chunk),
                        .k = conv.Kg,
                        .batch = conv.groups,
                        .a = plan.batch(matrix.w, conv.Kg).transposed(),
                        .b = plan.batch(matrix.y, conv.Kg),
                        .c = plan.batch(matrix.x, plan.taps)});
    launch_columns(roll_up_kernel<T>, conv.H, conv.C, context.stream, conv, chunk, p, matrix.x, p.x, p.blend);
  });
}

template <class T>
__global__ void store_weights_kernel(std::int64_t count, const Accumulator<T>* sums, T* dw, Blend blend) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    blend.store(dw[i], sums[i]);
  }
}

/// dw = dy transpose(x), summed over the chunks
template <class T>
void convolve(const ConvolutionBackwardFilter& pass, const Plan& plan, const Context& context) {
  const ConvolutionProblem p(pass);
  const Indexing& conv = plan.conv;
  const Matrices<ConvolutionBackwardFilter, T> matrix(p, plan, context.workspace);
  plan.for_each_chunk([&](Chunk chunk) {
    launch_columns(unroll_kernel<T>, conv.P, conv.C, context.stream, conv, chunk, p, p.x, matrix.x);
    launch_columns(gather_outputs_kernel<T>, conv.P, conv.K, context.stream, conv, chunk, p.y, matrix.y);
    multiply(context, conv,
             simt::Gemm{.m = conv.Kg,
                        .n = plan.taps,
                        .k = plan.columns(chunk),
                        .batch = conv.groups,
                        .a = plan.batch(matrix.y, conv.Kg),
                        .b = plan.batch(matrix.x, plan.taps).transposed(),
                        .c = plan.batch(matrix.w, conv.Kg),
                        .accumulate = chunk.first_image > 0});
  });
  simt::launch_for_each(p.w.elements(), context.stream, store_weights_kernel<T>, p.w.elements(), matrix.w.data,
                        static_cast<T*>(p.w.data), p.blend);
}

template <class Pass>
Support applies(const Pass& p, const Context&) {
  if (const Support support = indices_fit_32_bits(p.conv); support.reason_to_decline) return support;
  if (std::max(p.conv.C, p.conv.K) > simt::max_grid_height * channels_per_thread) {
    return decline("too many channels for one grid");
  }
  return Plan(p).images > 0 ? accept : decline("a single image unrolls to more than a chunk holds");
}

template <class Pass>
std::size_t workspace(const ConvolutionProblem& p) {
  std::size_t bytes = 0;
  with_type(p.x.type, [&]<class T>() { bytes = Matrices<Pass, T>(p, Plan(p), nullptr).bytes; });
  return bytes;
}

template <class Pass>
void run(const Pass& p, const Context& context) {
  with_type(ConvolutionProblem(p).x.type, [&]<class T>() { convolve<T>(p, Plan(p), context); });
}

/// The emulator's matrix product is a native loop, and far quicker than any emulated kernel.
template <class Pass>
double cost(const ConvolutionProblem& p, const Context& context) {
  if (!context.device.is_gpu) return 0;
  const Costs costs{context.device.multiprocessors};
  const Plan plan(p);
  const int bytes = size_of(p.x.type);
  const double columns = plan.columns({0, plan.images}), taps = plan.taps, filters = p.conv.Kg, groups = p.conv.groups;
  const double rate = Costs::gemm_rate(bytes, p.conv.math != CUDNN_FMA_MATH);
  double product = costs.gemm(filters, columns, taps, groups, rate, bytes);
  if (std::is_same_v<Pass, ConvolutionBackwardData>) product = costs.gemm(taps, columns, filters, groups, rate, bytes);
  if (std::is_same_v<Pass, ConvolutionBackwardFilter>)
    product = costs.gemm(filters, taps, columns, groups, rate, bytes);
  // Gathering dx tries each tap for each cell, even those that the stride rules out. With one tap, the term for the
  // cells already covers that.
  const double cells = 1.0 * plan.images * volume(p.conv.H);
  const double tried = std::is_same_v<Pass, ConvolutionBackwardData> && volume(p.conv.R) > 1 ? cells : columns;
  const double copied = 4 * (groups * (tried * taps + 2 * columns * filters) + cells * p.conv.C);
  return simt::divide_up(p.conv.N, plan.images) * (3 * Costs::launch + 1.5 * costs.memory(copied) + product);
}

template <class Pass>
Rung rung(int algorithm) {
  return make_rung<Pass>({"im2col_gemm", "copies the windows into a matrix and lets cuBLAS multiply", algorithm, true},
                         applies, [](const Pass& p, Schedule& schedule) {
                           schedule.take<std::byte>(workspace<Pass>(p));
                           schedule.add(cost<Pass>(p, schedule.context), [&] { run(p, schedule.context); });
                         });
}

}  // namespace

Rungs im2col_gemm_rungs() {
  return {rung<ConvolutionForward>(CUDNN_CONVOLUTION_FWD_ALGO_GEMM),
          rung<ConvolutionBackwardData>(CUDNN_CONVOLUTION_BWD_DATA_ALGO_1),
          rung<ConvolutionBackwardFilter>(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1)};
}

}  // namespace tierdnn::tier2
