/// @file
/// Convolution as im2col and a library's GEMM.
///
/// @par Bottleneck
/// The direct rung spends many of its instructions on finding its way about a halo of any size.
/// @par Idea
/// Copy every window of x into a column of a matrix. The convolution is then the filters times that matrix, one GEMM
/// for each group, and cuBLAS already multiplies matrices at close to the GPU's peak. These matrices are the transposes
/// of implicit GEMM's, so that a warp's copies from NCHW are coalesced.
/// @par Applies when
/// A thin slab's matrices fit in a chunk. Any type and strides, since the copies put everything in one layout.
/// The workspace holds one chunk at a time: at most 256 MiB, and for wgrad its sums too.
/// @par Numerics and ceiling
/// Deterministic. Sums stay in float or double until the last store. The matrix repeats x once for every tap, and
/// writing and reading it is time in which nothing is multiplied.
#include "tier2_optimized_cuda/convolution/common/taps.cuh"
#include "tier2_optimized_cuda/convolution/explicit_gemm/chunks.cuh"
#include "tier2_optimized_cuda/tuning/convolution.hpp"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2 {
namespace {

using namespace im2col_gemm;

// [im2col]
/// Copies each output's window of x into that output's column.
template <class T>
__global__ void im2col_gemm_im2col_kernel(Chunk chunk, TapRows<T> rows, ImageView<const T> x, RowMajor<T> matrix) {
  const Indexing& conv = chunk.conv;
  const int column = column_of_thread(), first_c = first_channel_of_thread();
  const auto [image, p] = conv.outputs.unflatten(column);
  if (image >= chunk.images) return;

  for (const Point r : each_point(conv.R)) {
    const Point h = conv.input_pixel(p, r);
    T values[channels_per_thread];  // Loading them all before storing any keeps four loads in flight.
    for (int i = 0; i < channels_per_thread; ++i) {
      values[i] = first_c + i < conv.C && inside(h, conv.H) ? x(chunk.first_image + image, first_c + i, h) : T{};
    }
    for (int i = 0; i < channels_per_thread; ++i) {
      if (first_c + i < conv.C) matrix(rows.of_channel(first_c + i) + rows.of_tap(r), column) = values[i];
    }
  }
}
// [im2col]

// [col2im]
/// The adjoint of im2col: each input pixel sums the entries that were copies of it.
template <class T>
__global__ void im2col_gemm_col2im_kernel(Chunk chunk, TapRows<T> rows, RowMajor<Accumulator<T>> matrix, DgradTaps taps,
                                          ImageView<T> dx, Blend blend) {
  const Indexing& conv = chunk.conv;
  const int first_c = first_channel_of_thread();
  const auto [image, h] = conv.inputs.unflatten(column_of_thread());
  if (image >= chunk.images) return;

  Accumulator<T> sums[channels_per_thread] = {};
  taps.for_each(h, [&, image = image](Point r, Point p) {
    const int column = ((image * conv.P.d + p.d) * conv.P.h + p.h) * conv.P.w + p.w;
    for (int i = 0; i < channels_per_thread; ++i) {
      if (first_c + i < conv.C) sums[i] += matrix(rows.of_channel(first_c + i) + rows.of_tap(r), column);
    }
  });
  for (int i = 0; i < channels_per_thread; ++i) {
    if (first_c + i < conv.C) blend.store(dx(chunk.first_image + image, first_c + i, chunk.first_input + h), sums[i]);
  }
}
// [col2im]

/// Copies dy into a matrix with a row for each channel.
template <class T>
__global__ void im2col_gemm_gather_kernel(Chunk chunk, ImageView<const T> dy, RowMajor<T> matrix) {
  const Indexing& conv = chunk.conv;
  const int column = column_of_thread(), first_k = first_channel_of_thread();
  const auto [image, p] = conv.outputs.unflatten(column);
  if (image >= chunk.images) return;

  T values[channels_per_thread];
  for (int i = 0; i < channels_per_thread; ++i) {
    values[i] = first_k + i < conv.K ? dy(chunk.first_image + image, first_k + i, chunk.first_output + p) : T{};
  }
  for (int i = 0; i < channels_per_thread; ++i) {
    if (first_k + i < conv.K) matrix(first_k + i, column) = values[i];
  }
}

/// Stores a matrix with a row for each channel into y.
template <class T>
__global__ void im2col_gemm_scatter_kernel(Chunk chunk, RowMajor<Accumulator<T>> matrix, ImageView<T> y, Blend blend) {
  const Indexing& conv = chunk.conv;
  const int column = column_of_thread(), first_k = first_channel_of_thread();
  const auto [image, p] = conv.outputs.unflatten(column);
  if (image >= chunk.images) return;

  Accumulator<T> sums[channels_per_thread];
  for (int i = 0; i < channels_per_thread; ++i) sums[i] = first_k + i < conv.K ? matrix(first_k + i, column) : 0;
  for (int i = 0; i < channels_per_thread; ++i) {
    if (first_k + i < conv.K) blend.store(y(chunk.first_image + image, first_k + i, chunk.first_output + p), sums[i]);
  }
}

template <class T>
__global__ void im2col_gemm_store_weights_kernel(std::int64_t count, const Accumulator<T>* sums, T* dw, Blend blend) {
  for (std::int64_t i = simt::global_thread_index(); i < count; i += simt::global_thread_count()) {
    blend.store(dw[i], sums[i]);
  }
}

/// One step for all chunks.
/// On the emulator it is the cheapest rung, since a GEMM is a native loop there, and far quicker than any kernel.
template <class Body>
void add_chunks(const Plan& plan, const simt::Gemm& largest, Schedule& schedule, const Body& body) {
  const Convolution& conv = plan.conv;
  const tuning::Device& device = schedule.context.device;
  const double columns = plan.most_columns, pixels = 1.0 * conv.N * volume(conv.H) / plan.chunks();
  const double copied = 4 * (conv.groups * (columns * plan.weights + 2 * columns * conv.Kg) + pixels * conv.C);
  const double each = tuning::im2col_copies(device, copied) +
                      tuning::cublas(device, {1.0 * largest.m, 1.0 * largest.n, 1.0 * largest.k, 1.0 * conv.groups,
                                              plan.element_bytes, largest.allow_tf32});
  schedule.add(device.is_gpu ? plan.chunks() * each : 0, [&] {
    for (int image = 0; image < conv.N; image += plan.images) {
      for (std::int64_t first = 0; first < plan.extent(); first += plan.slab)
        body(plan.chunk(image, static_cast<int>(first)));
    }
  });
}

// [fprop]
/// y = w im2col(x)
template <class T>
void schedule_pass(const ConvolutionForward& p, const Plan& plan, Schedule& schedule) {
  const Convolution& conv = plan.conv;
  simt::Stream stream = schedule.context.stream;
  const auto x = plan.take<T>(conv.groups * plan.weights, schedule);
  const auto y = plan.take<Accumulator<T>>(conv.K, schedule);
  const RowMajor<T> w{static_cast<T*>(p.w.data), plan.weights};
  simt::Gemm gemm =
      plan.gemm(conv.Kg, plan.most_columns, plan.weights, w.batch(conv.Kg), x.batch(plan.weights), y.batch(conv.Kg));

  add_chunks(plan, gemm, schedule, [&](const Chunk& chunk) {
    launch_columns(im2col_gemm_im2col_kernel<T>, chunk.conv.P, conv.C, stream, chunk, TapRows<T>(p.w), p.x, x);
    gemm.n = chunk.columns();
    schedule.context.blas->gemm(stream, gemm);
    launch_columns(im2col_gemm_scatter_kernel<T>, chunk.conv.P, conv.K, stream, chunk, y, p.y, p.blend);
  });
}
// [fprop]

/// dx = col2im(transpose(w) dy)
template <class T>
void schedule_pass(const ConvolutionBackwardData& p, const Plan& plan, Schedule& schedule) {
  const Convolution& conv = plan.conv;
  simt::Stream stream = schedule.context.stream;
  const auto dx = plan.take<Accumulator<T>>(conv.groups * plan.weights, schedule);
  const auto dy = plan.take<T>(conv.K, schedule);
  const RowMajor<T> w{static_cast<T*>(p.w.data), plan.weights};
  simt::Gemm gemm = plan.gemm(plan.weights, plan.most_columns, conv.Kg, w.batch(conv.Kg).transposed(),
                              dy.batch(conv.Kg), dx.batch(plan.weights));

  add_chunks(plan, gemm, schedule, [&](const Chunk& chunk) {
    launch_columns(im2col_gemm_gather_kernel<T>, chunk.conv.P, conv.K, stream, chunk, p.dy, dy);
    gemm.n = chunk.columns();
    schedule.context.blas->gemm(stream, gemm);
    launch_columns(im2col_gemm_col2im_kernel<T>, chunk.conv.H, conv.C, stream, chunk, TapRows<T>(p.w), dx,
                   DgradTaps(chunk.conv), p.dx, p.blend);
  });
}

/// dw = dy transpose(im2col(x)), summed over the chunks
template <class T>
void schedule_pass(const ConvolutionBackwardFilter& p, const Plan& plan, Schedule& schedule) {
  const Convolution& conv = plan.conv;
  simt::Stream stream = schedule.context.stream;
  const auto x = plan.take<T>(conv.groups * plan.weights, schedule), dy = plan.take<T>(conv.K, schedule);
  const RowMajor<Accumulator<T>> dw{schedule.take<Accumulator<T>>(p.dw.elements()), plan.weights};
  simt::Gemm gemm = plan.gemm(conv.Kg, plan.weights, plan.most_columns, dy.batch(conv.Kg),
                              x.batch(plan.weights).transposed(), dw.batch(conv.Kg));

  add_chunks(plan, gemm, schedule, [&](const Chunk& chunk) {
    launch_columns(im2col_gemm_im2col_kernel<T>, chunk.conv.P, conv.C, stream, chunk, TapRows<T>(p.dw), p.x, x);
    launch_columns(im2col_gemm_gather_kernel<T>, chunk.conv.P, conv.K, stream, chunk, p.dy, dy);
    gemm.k = chunk.columns();
    gemm.accumulate = !chunk.is_first();
    schedule.context.blas->gemm(stream, gemm);
  });
  schedule.add(0, [&] {
    simt::launch_for_each(p.dw.elements(), stream, im2col_gemm_store_weights_kernel<T>, p.dw.elements(), dw.data,
                          static_cast<T*>(p.dw.data), p.blend);
  });
}

template <class Problem>
Plan plan_for(const Problem& p) {
  return {p.conv, operand_type(p), std::is_same_v<Problem, ConvolutionBackwardData>};
}

template <class Problem>
Support applies(const Problem& p, const Context&) {
  if (const Support support = first_objection({indices_fit_32_bits(p.conv), taps_can_be_walked(p.conv)});
      support.reason_to_decline)
    return support;
  if (std::max(p.conv.C, p.conv.K) > simt::max_grid_height * channels_per_thread) {
    return decline("too many channels for one grid");
  }
  return plan_for(p).images > 0 ? accept : decline("the im2col of an image's thinnest slab is more than a chunk holds");
}

template <class Problem>
Rung rung(int algorithm) {
  return make_rung<Problem>(
      {"im2col_gemm", "copies the windows into a matrix and lets cuBLAS multiply", algorithm, true}, applies,
      [](const Problem& p, Schedule& schedule) {
        const Plan plan = plan_for(p);
        with_type(operand_type(p), [&]<class T>() { schedule_pass<T>(p, plan, schedule); });
      });
}

}  // namespace

Rungs im2col_gemm_rungs() {
  return {rung<ConvolutionForward>(CUDNN_CONVOLUTION_FWD_ALGO_GEMM),
          rung<ConvolutionBackwardData>(CUDNN_CONVOLUTION_BWD_DATA_ALGO_1),
          rung<ConvolutionBackwardFilter>(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1)};
}

}  // namespace tierdnn::tier2
