/// @file
/// A 1 x 1 convolution as a library's GEMM, with no copy.
///
/// @par Bottleneck
/// With one tap, the matrix that im2col writes is x all over again.
/// @par Idea
/// Hand cuBLAS the tensors where they lie. In NHWC the whole batch is one matrix, and in NCHW each image is.
/// @par Applies when
/// One tap, no stride or padding, one group, and both images in the same one of those layouts.
/// Only a wgrad whose sums come in parts needs a workspace.
/// @par Numerics and ceiling
/// Deterministic, with float sums. cuBLAS sets the speed; in NCHW, small images fill its tiles badly.
#include <numeric>
#include <utility>

#include "simt/blas.hpp"
#include "tier2_optimized_cuda/convolution/common/partial_sums.cuh"
#include "tier2_optimized_cuda/convolution/common/solver.cuh"
#include "tier2_optimized_cuda/gemm/tensor_cores.cuh"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2 {
namespace {

/// Images of one pixel, which pooling leaves for a classifier or a gate, are the same in NCHW as in NHWC.
std::int64_t pixel_stride(const Image& image) {
  return image.plane() > 1 ? image.stride_w : image.N > 1 ? image.stride_n : image.C;
}

bool is_one_matrix(const Image& image) {
  return (image.C == 1 || image.stride_c == 1) && pixel_stride(image) >= image.C &&
         (image.plane() == 1 || image.has_even_pixels());
}

bool is_a_matrix_per_image(const Image& image) {
  return image.stride_w == 1 && image.stride_c >= image.plane() && image.has_even_rows();
}

int row_alignment(const simt::Matrix& matrix) {
  return static_cast<int>(std::gcd(matrix.row_stride * (matrix.element == simt::Element::float32 ? 4 : 2), 16));
}

/// cuBLAS has applied alpha, and the residual too if that is y.
__global__ void gemm_1x1_epilogue_kernel(Image y, bool channels_innermost, PointDivmod by_shape,
                                         FusedEpilogue epilogue) {
  const auto [n, at] = by_shape.unflatten(static_cast<int>(simt::global_thread_index()));
  if (n >= y.N) return;
  const int c = channels_innermost ? at.w : at.h, pixel = channels_innermost ? at.h : at.w;
  y.store<float>(n, c, 0, pixel, y.at<float>(n, c, 0, pixel), epilogue);
}

/// Whether cuBLAS's alpha and beta are enough.
bool only_blends(const ConvProblem& problem) {
  const FusedEpilogue& epilogue = problem.epilogue;
  const bool adds_other = epilogue.residual_scale != 0 && epilogue.residual != problem.result().data;
  return !epilogue.has_bias && !epilogue.relu && !adds_other;
}

template <class T>
void schedule_typed(const ConvProblem& problem, Schedule& schedule) {
  // [matrices]
  const bool whole = is_one_matrix(problem.x) && is_one_matrix(problem.y);
  const int batch = whole ? 1 : problem.conv.N, pixels = problem.x.pixels() / batch;
  // Either way, this has a row for each channel and a column for each pixel.
  const auto matrix_of = [&](const Image& image) {
    T* data = static_cast<T*>(image.data);
    simt::Matrix matrix = whole ? simt::Matrix(data, pixel_stride(image)).transposed()
                                : simt::Matrix(data, image.stride_c, image.stride_n);
    if (image.is_float()) matrix.element = simt::Element::float32;  // y may be, whatever T is.
    return matrix;
  };
  const simt::Matrix x = matrix_of(problem.x), w(static_cast<T*>(problem.w.data), problem.conv.C),
                     y = matrix_of(problem.y);
  // [matrices]

  const auto multiply = [&](simt::Gemm product) {
    product.allow_tf32 = problem.conv.math != CUDNN_FMA_MATH;
    const int alignment = std::min({row_alignment(product.a), row_alignment(product.b), row_alignment(product.c)});
    const double sums_bytes = problem.pass == Pass::wgrad && batch > 1 ? 4.0 * batch * product.m * product.n : 0;
    const tuning::LibraryGemm size{1.0 * product.m, 1.0 * product.n,    1.0 * product.k, 1.0 * batch,
                                   sizeof(T),       product.allow_tf32, alignment == 16, problem.bytes() + sums_bytes};
    schedule.add(tuning::cublas_pointwise(schedule.context.device, size, alignment),
                 [&] { schedule.context.blas->gemm(schedule.context.stream, product.with_row_major_c()); });
  };

  const int C = problem.conv.C, K = problem.conv.K;
  if (problem.pass == Pass::wgrad && (batch > 1 || pixels > problem.longest_sum())) {  // Sums in parts wait as floats.
    const PartialSums partials(problem.dw(), batch, C, schedule);
    multiply({K, C, pixels, batch, y, x.transposed(), {partials.data, C, partials.split_stride}});
    return reduce_splits(partials, problem, schedule);
  }

  FusedEpilogue rest = problem.epilogue;
  const float alpha = std::exchange(rest.alpha, 1);
  const float beta = rest.residual == problem.result().data ? std::exchange(rest.residual_scale, 0) : 0;
  if (problem.pass == Pass::fprop) {
    multiply({K, pixels, C, batch, w, x, y, beta != 0, false, alpha, beta});
  } else if (problem.pass == Pass::dgrad) {
    multiply({C, pixels, K, batch, w.transposed(), y, x, beta != 0, false, alpha, beta});
  } else {
    multiply({K, C, pixels, batch, y, x.transposed(), w, beta != 0, false, alpha, beta});
  }
  if (only_blends(problem)) return;
  schedule.add(tuning::copy(schedule.context.device, 2 * problem.y.bytes()), [&] {
    const int area = problem.y.plane();
    simt::launch_for_each(problem.y.pixels() * K, schedule.context.stream, gemm_1x1_epilogue_kernel, problem.y, whole,
                          PointDivmod(whole ? Point{1, area, K} : Point{1, K, area}), rest);
  });
}

Support applies(const ConvProblem& problem, const Context&) {
  if (!is_pointwise(problem.conv)) return decline("it takes only one tap, with no stride or padding");
  if (problem.conv.groups > 1) return decline("it takes only one group");
  if (problem.type != CUDNN_DATA_FLOAT) {
    const Support support = first_objection({gemm::may_use_tensor_cores(problem.conv.math), problem.sums_are_short()});
    if (support.reason_to_decline) return support;
  }
  if (!only_blends(problem) && (problem.type != CUDNN_DATA_FLOAT || problem.y.bytes() > 0x1p32)) {
    return decline("it fuses only for up to 2^30 floats");
  }
  const auto both = [&](const auto& test) { return test(problem.x) && test(problem.y); };
  return both(is_one_matrix) || both(is_a_matrix_per_image) ? accept : decline("the images are not both NCHW or NHWC");
}

void schedule_pass(const ConvProblem& problem, Schedule& schedule) {
  with_small_type(problem.type, [&]<class T>() { schedule_typed<T>(problem, schedule); });
}

}  // namespace

Rungs gemm_1x1_rungs() {
  return rungs_for_all_passes(
      {.applies = applies, .schedule = schedule_pass, .takes_depth = true},
      {"gemm_1x1", "hands cuBLAS the tensors of a 1 x 1 filter where they lie", 0, true},
      {CUDNN_CONVOLUTION_FWD_ALGO_GEMM, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3});
}

}  // namespace tierdnn::tier2
