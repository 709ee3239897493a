/// @file
/// A 1 x 1 convolution as a library's matrix product, with no copy.
///
/// @par Bottleneck
/// With one tap, the matrix that im2col writes is x all over again.
/// @par Idea
/// Hand cuBLAS the tensors where they lie. In NHWC the whole batch is one matrix, and in NCHW each image is.
/// @par Applies when
/// One tap, no stride or padding, one group, and both images in the same one of those layouts.
/// Only the filter's gradient needs a workspace.
/// @par Numerics and ceiling
/// Deterministic, with float sums. cuBLAS sets the speed; in NCHW, small images fill its tiles badly.
#include <utility>

#include "simt/blas.hpp"
#include "tier2_optimized_cuda/convolution/shared/lowering.cuh"

namespace tierdnn::tier2 {
namespace {

bool is_one_matrix(const Image& image) {
  return (image.C == 1 || image.stride_c == 1) && image.stride_w >= image.C && image.has_even_pixels();
}

bool is_a_matrix_per_image(const Image& image) {
  return image.stride_w == 1 && image.stride_c >= std::int64_t{image.H} * image.W && image.has_even_rows();
}

/// cuBLAS has applied alpha, and z too if that is y.
__global__ void finish_kernel(Image y, bool channels_innermost, PointDivmod by_shape, Epilogue epilogue) {
  const auto [n, at] = by_shape.unflatten(static_cast<int>(simt::global_thread_index()));
  if (n >= y.N) return;
  const int c = channels_innermost ? at.w : at.h, cell = channels_innermost ? at.h : at.w;
  epilogue.store<float>(y, n, c, 0, cell, y.at<float>(n, c, 0, cell));
}

/// Whether cuBLAS's alpha and beta are enough.
bool only_blends(const Task& task) {
  const Epilogue& epilogue = task.epilogue;
  return !epilogue.bias && !epilogue.relu;
}

template <class T>
void convolve(const Task& task, Steps& steps) {
  // [matrices]
  const bool whole = is_one_matrix(task.x) && is_one_matrix(task.y);
  const int batch = whole ? 1 : task.conv.N, cells = task.x.pixels() / batch;
  // Either way, this has a row for each channel and a column for each cell.
  const auto matrix_of = [&](const Image& image) {
    T* data = static_cast<T*>(image.data);
    return whole ? simt::Matrix(data, image.stride_w).transposed() : simt::Matrix(data, image.stride_c, image.stride_n);
  };
  const simt::Matrix x = matrix_of(task.x), w(static_cast<T*>(task.w.data), task.conv.C), y = matrix_of(task.y);
  // [matrices]

  const auto multiply = [&](simt::Gemm product) {
    if (product.c.is_transposed) {  // Then its transpose is the product of the transposes, in the other order.
      std::swap(product.m, product.n), std::swap(product.a, product.b);
      for (simt::Matrix* matrix : {&product.a, &product.b, &product.c}) *matrix = matrix->transposed();
    }
    product.allow_tf32 = task.conv.math != CUDNN_FMA_MATH;
    const bool aligned = (task.conv.C | task.conv.K | (whole ? 0 : cells)) * sizeof(T) % 16 == 0;
    const double rate = Costs::gemm_rate(sizeof(T), product.allow_tf32, aligned);
    steps.add(costs_of(steps).gemm(product.m, product.n, product.k, batch, rate, sizeof(T), task.bytes()),
              [&] { steps.context.blas->gemm(steps.context.stream, product); });
  };

  const int C = task.conv.C, K = task.conv.K;
  if (task.pass == Pass::backward_filter) {
    const PartialSums sums(task.w, batch, C, steps);
    multiply({K, C, cells, batch, y, x.transposed(), {sums.data, C, sums.part_pitch}});
    return add_up(sums, task, steps);
  }

  Epilogue rest = task.epilogue;
  const float alpha = std::exchange(rest.alpha, 1);
  const float beta = rest.z == task.result().data ? std::exchange(rest.z_scale, 0) : 0;
  if (task.pass == Pass::forward) {
    multiply({K, cells, C, batch, w, x, y, beta != 0, false, alpha, beta});
  } else {
    multiply({C, cells, K, batch, w.transposed(), y, x, beta != 0, false, alpha, beta});
  }
  if (only_blends(task)) return;
  steps.add(Costs::launch + costs_of(steps).memory(2 * task.y.bytes()), [&] {
    const int area = task.y.H * task.y.W;
    simt::launch_for_each(task.y.pixels() * K, steps.context.stream, finish_kernel, task.y, whole,
                          PointDivmod(whole ? Point{1, area, K} : Point{1, K, area}), rest);
  });
}

Support applies(const Task& task, const Context&) {
  if (!is_pointwise(task.conv)) return decline("it takes only one tap, with no stride or padding");
  if (task.conv.groups > 1) return decline("it takes only one group");
  if (task.type != CUDNN_DATA_FLOAT) {
    const Support support = first_objection({tensor_cores_allowed(task), task.sums_are_short()});
    if (support.reason_to_decline) return support;
  }
  if (!only_blends(task) && (task.type != CUDNN_DATA_FLOAT || task.y.bytes() > 0x1p32)) {
    return decline("it fuses only for up to 2^30 floats");
  }
  const auto both = [&](const auto& test) { return test(task.x) && test(task.y); };
  return both(is_one_matrix) || both(is_a_matrix_per_image) ? accept : decline("the images are not both NCHW or NHWC");
}

constexpr Method method{applies, [](const Task& task, Steps& steps) {
                          with_small_type(task.type, [&]<class T>() { convolve<T>(task, steps); });
                        }};

}  // namespace

Rungs gemm_1x1_rungs() {
  return rungs_of<method>(
      {"gemm_1x1", "hands cuBLAS the tensors of a 1 x 1 filter where they lie", 0, true},
      {CUDNN_CONVOLUTION_FWD_ALGO_GEMM, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3});
}

}  // namespace tierdnn::tier2
