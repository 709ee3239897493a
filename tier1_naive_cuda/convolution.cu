/// @file
/// Convolution with one thread per output element. Each has a single writer, so no atomics or barriers are needed.
#include "api/contract/problems/convolution.hpp"
#include "device_math/epilogue.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

/// How far tap r reaches from the input cell that lies under its output, p * stride.
__device__ Point reach(const Convolution& conv, Point r) {
  return (conv.flip ? conv.R - 1 - r : r) * conv.dilation - conv.pad;
}

// [forward]
template <class Sum, class X, class W>
__device__ Sum convolve(const Convolution& conv, ImageView<const X> x, ImageView<const W> w, int n, int k, Point p) {
  const int first_c = k / conv.Kg * conv.Cg;
  Sum sum = 0;
  for (const Point r : each_point(conv.R)) {
    const Point h = p * conv.stride + reach(conv, r);
    if (!inside(h, conv.H)) continue;
    for (int c = 0; c < conv.Cg; ++c) sum += static_cast<Sum>(widen(x(n, first_c + c, h)) * widen(w(k, c, r)));
  }
  return sum;
}

template <class T>
__global__ void convolution_forward_kernel(Convolution conv, ImageView<const T> x, ImageView<const T> w, ImageView<T> y,
                                           Blend blend) {
  const std::int64_t outputs = volume(conv.P) * conv.N * conv.K;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [n, k, p] = unflatten(i, conv.K, conv.P);
    blend.store(y(n, k, p), convolve<LongSum>(conv, x, w, n, k, p));
  }
}
// [forward]

// [integers]
/// The sum is exact, and a double keeps it so until the one rounding in the store.
template <class X, class Y>
__global__ void integer_convolution_kernel(Convolution conv, ImageView<const X> x, ImageView<const std::int8_t> w,
                                           ImageView<Y> y, Blend blend) {
  const std::int64_t outputs = volume(conv.P) * conv.N * conv.K;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [n, k, p] = unflatten(i, conv.K, conv.P);
    blend.store(y(n, k, p), static_cast<double>(convolve<std::int32_t>(conv, x, w, n, k, p)));
  }
}
// [integers]

template <class T>
__global__ void fused_convolution_kernel(Convolution conv, ImageView<const T> x, ImageView<const T> w,
                                         math::DeviceEpilogue<LongSum> epilogue) {
  const std::int64_t outputs = volume(conv.P) * conv.N * conv.K;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [n, k, p] = unflatten(i, conv.K, conv.P);
    epilogue.store(convolve<LongSum>(conv, x, w, n, k, p), n, k, p);
  }
}

// [backward_data]
/// Tier 0 scatters each dy over its window, and threads doing that would collide. So each dx gathers instead.
template <class T>
__global__ void convolution_backward_data_kernel(Convolution conv, ImageView<const T> w, ImageView<const T> dy,
                                                 ImageView<T> dx, Blend blend) {
  const std::int64_t inputs = volume(conv.H) * conv.N * conv.C;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < inputs; i += gridDim.x * blockDim.x) {
    const auto [n, c, h] = unflatten(i, conv.C, conv.H);
    const int first_k = c / conv.Cg * conv.Kg;
    const int c_in_group = c % conv.Cg;
    LongSum sum = 0;
    for (const Point r : each_point(conv.R)) {
      // Solve h = p * stride + reach for p. If the stride does not divide, this tap stepped over h.
      const Point p = (h - reach(conv, r)) / conv.stride;
      if (p * conv.stride + reach(conv, r) != h || !inside(p, conv.P)) continue;
      for (int k = first_k; k < first_k + conv.Kg; ++k) sum += widen(dy(n, k, p)) * widen(w(k, c_in_group, r));
    }
    blend.store(dx(n, c, h), sum);
  }
}
// [backward_data]

/// A thread per weight is few threads with very long loops, which is this kernel's weakness.
template <class T>
__global__ void convolution_backward_filter_kernel(Convolution conv, ImageView<const T> x, ImageView<const T> dy,
                                                   ImageView<T> dw, Blend blend) {
  const std::int64_t weights = volume(conv.R) * conv.K * conv.Cg;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < weights; i += gridDim.x * blockDim.x) {
    const auto [k, c, r] = unflatten(i, conv.Cg, conv.R);
    const int first_c = k / conv.Kg * conv.Cg;
    LongSum sum = 0;
    for (int n = 0; n < conv.N; ++n) {
      for (const Point p : each_point(conv.P)) {
        const Point h = p * conv.stride + reach(conv, r);
        if (inside(h, conv.H)) sum += widen(x(n, first_c + c, h)) * widen(dy(n, k, p));
      }
    }
    blend.store(dw(k, c, r), sum);
  }
}

template <class T>
__global__ void convolution_backward_bias_kernel(Planes at, FlatView<const T> dy, FlatView<T> db, Blend blend) {
  for (std::int64_t c = blockIdx.x * blockDim.x + threadIdx.x; c < at.C; c += gridDim.x * blockDim.x) {
    LongSum sum = 0;
    for (std::int64_t n = 0; n < at.N; ++n) {
      for (std::int64_t s = 0; s < at.S; ++s) sum += widen(dy[at(n, c, s)]);
    }
    blend.store(db[c], sum);
  }
}

template <class T>
__global__ void im2col_kernel(Convolution conv, ImageView<const T> x, T* columns) {
  const std::int64_t width = volume(conv.P) * conv.N;
  const std::int64_t height = volume(conv.R) * conv.C;
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < height * width; i += gridDim.x * blockDim.x) {
    const Cell tap = unflatten(i / width, conv.C, conv.R);
    const Cell output = unflatten(i % width, 1, conv.P);
    const Point h = output.at * conv.stride + reach(conv, tap.at);
    columns[i] = inside(h, conv.H) ? x(output.n, tap.c, h) : T{};
  }
}

// [launch]
void run(const ConvolutionForward& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    convolution_forward_kernel<T>
        <<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p.conv, p.x, p.w, p.y, p.blend);
  });
}
// [launch]

void run(const IntegerConvolution& p, const Context& context) {
  with_types(p, [&]<class X, class Y>() {
    integer_convolution_kernel<X, Y>
        <<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(p.conv, p.x, p.w, p.y, p.blend);
  });
}

void run(const FusedConvolution& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    fused_convolution_kernel<T><<<blocks_for(p.y.elements()), block_threads, 0, context.stream>>>(
        p.conv, p.x, p.w, math::DeviceEpilogue<LongSum>(p.epilogue, p.y));
  });
}

void run(const ConvolutionBackwardData& p, const Context& context) {
  with_type(p.w.type, [&]<class T>() {
    convolution_backward_data_kernel<T>
        <<<blocks_for(p.dx.elements()), block_threads, 0, context.stream>>>(p.conv, p.w, p.dy, p.dx, p.blend);
  });
}

void run(const ConvolutionBackwardFilter& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    convolution_backward_filter_kernel<T>
        <<<blocks_for(p.dw.elements()), block_threads, 0, context.stream>>>(p.conv, p.x, p.dy, p.dw, p.blend);
  });
}

void run(const ConvolutionBackwardBias& p, const Context& context) {
  with_type(p.dy.type, [&]<class T>() {
    convolution_backward_bias_kernel<T>
        <<<blocks_for(p.planes.C), block_threads, 0, context.stream>>>(p.planes, p.dy, p.db, p.blend);
  });
}

void run(const Im2Col& p, const Context& context) {
  with_type(p.x.type, [&]<class T>() {
    im2col_kernel<T><<<blocks_for(p.columns.elements()), block_threads, 0, context.stream>>>(
        p.conv, p.x, static_cast<T*>(p.columns.data));
  });
}

}  // namespace

Rungs convolution_rungs() {
  return {naive<ConvolutionForward>(run),
          naive<IntegerConvolution>(run),
          naive<FusedConvolution>(run),
          naive<ConvolutionBackwardData>(run),
          naive<ConvolutionBackwardFilter>(run),
          naive<ConvolutionBackwardBias>(run),
          naive<Im2Col>(run)};
}

}  // namespace tierdnn::tier1
