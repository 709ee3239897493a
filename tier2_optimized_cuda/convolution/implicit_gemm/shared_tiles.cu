/// @file
/// The `implicit_gemm` rung: convolution as a GEMM whose matrices exist only as index arithmetic.
///
/// @par Bottleneck
/// im2col turns a convolution into a GEMM, but first writes a matrix that is as many times larger than x as the filter
/// has taps.
/// @par Idea
/// Run GEMM's first rung, gemm/1_shared_tiles.cuh, on `Operands` that work out each entry as it is loaded:
///
/// | Pass  | M       | N      | K       | A             | B            |
/// |-------|---------|--------|---------|---------------|--------------|
/// | fprop | (n, p)  | k      | (c, r)  | im2col of x   | w            |
/// | dgrad | (n, h)  | c      | (k, r)  | im2col of dy  | w            |
/// | wgrad | k       | (c, r) | (n, p)  | dy            | im2col of x  |
///
/// Each group is one GEMM of a batch.
/// @par Applies when
/// The matrices' indices fit in 32 bits and the tiles in a grid. Any type, rank, strides and epilogue. It needs no
/// workspace.
/// @par Numerics and ceiling
/// Those of the GEMM. Every entry costs several divisions, and wgrad has so few tiles that most of the GPU may be idle.
#include "device_math/epilogue.cuh"
#include "tier2_optimized_cuda/convolution/common/indexing.cuh"
#include "tier2_optimized_cuda/gemm/1_shared_tiles.cuh"
#include "tier2_optimized_cuda/gemm/tile/transposed.cuh"
#include "tier2_optimized_cuda/tuning/gemm.hpp"

namespace tierdnn::tier2 {
namespace {
namespace implicit_gemm {

struct Sizes {
  int M, N, K;
};

int count_of(int outer, Point size) { return outer * static_cast<int>(volume(size)); }

// [fprop]
/// An entry of the matrix that im2col would have stored.
template <class T>
__device__ Accumulator<T> im2col(const Indexing& conv, const ImageView<const T>& x, int group, int window, int weight) {
  const auto [n, p] = conv.outputs.unflatten(window);
  const auto [c, r] = conv.taps.unflatten(weight);
  const Point h = conv.input_pixel(p, r);
  return inside(h, conv.H) ? widen(x(n, group * conv.Cg + c, h)) : 0;
}

template <class T>
struct Fprop : Sizes {
  using Real = Accumulator<T>;

  __device__ Real a(int group, int window, int weight) const { return im2col(conv, x, group, window, weight); }
  __device__ Real b(int group, int weight, int k) const {
    const auto [c, r] = conv.taps.unflatten(weight);
    return widen(w(group * conv.Kg + k, c, r));
  }
  __device__ void store(int group, int window, int k, Real acc) const {
    const auto [n, p] = conv.outputs.unflatten(window);
    y.store(acc, n, group * conv.Kg + k, p);
  }

  Indexing conv;
  ImageView<const T> x, w;
  math::DeviceEpilogue<Real> y;
};
// [fprop]

template <class T>
struct Dgrad : Sizes {
  using Real = Accumulator<T>;

  /// Whether the weight's tap joins this pixel of dx to any of dy, and if so that element.
  __device__ const T* source(int group, int pixel, int weight) const {
    const auto [n, h] = conv.inputs.unflatten(pixel);
    const auto [k, r] = conv.taps.unflatten(weight);
    const Point p = conv.output_pixel(h, r);
    return inside(p, conv.P) ? &dy(n, group * conv.Kg + k, p) : nullptr;
  }

  __device__ Real a(int group, int pixel, int weight) const {
    const T* element = source(group, pixel, weight);
    return element ? widen(*element) : 0;
  }
  __device__ Real b(int group, int weight, int c) const {
    const auto [k, r] = conv.taps.unflatten(weight);
    return widen(w(group * conv.Kg + k, c, r));
  }
  __device__ void store(int group, int pixel, int c, Real acc) const {
    const auto [n, h] = conv.inputs.unflatten(pixel);
    blend.store(dx(n, group * conv.Cg + c, h), isnan(acc) ? sum_without_zeros(group, pixel, c) : acc);
  }

  /// With a stride, A has zeros where a tap steps over the pixel, and a weight that is not finite turns those into NaN.
  __device__ Real sum_without_zeros(int group, int pixel, int c) const {
    double sum = 0;
    for (int weight = 0; weight < K && !isnan(sum); ++weight) {
      if (const T* element = source(group, pixel, weight)) sum += widen(*element) * b(group, weight, c);
    }
    return static_cast<Real>(sum);
  }

  Indexing conv;
  ImageView<const T> dy, w;
  ImageView<T> dx;
  Blend blend;
};

template <class T>
struct Wgrad : Sizes {
  using Real = Accumulator<T>;

  __device__ Real a(int group, int k, int window) const {
    const auto [n, p] = conv.outputs.unflatten(window);
    return widen(dy(n, group * conv.Kg + k, p));
  }
  __device__ Real b(int group, int window, int weight) const { return im2col(conv, x, group, window, weight); }
  __device__ void store(int group, int k, int weight, Real acc) const {
    const auto [c, r] = conv.taps.unflatten(weight);
    blend.store(dw(group * conv.Kg + k, c, r), acc);
  }

  Indexing conv;
  ImageView<const T> dy, x;
  ImageView<T> dw;
  Blend blend;
};

// A warp of the kernel lies along N, but in NCHW it is the pixels, M, that are neighbours in memory.
// So fprop and dgrad hand it their transposes.
template <class T>
auto operands_of(const FusedConvolution& p) {
  const Convolution& conv = p.conv;
  const Sizes sizes{count_of(conv.N, conv.P), conv.Kg, count_of(conv.Cg, conv.R)};
  return gemm::Transposed(Fprop<T>{sizes, conv, p.x, p.w, {p.epilogue, p.y}});
}

template <class T>
auto operands_of(const ConvolutionForward& p) {
  Epilogue blending{p.blend.alpha};
  blending.append({Pointwise::Kind::add, p.y, p.blend.beta});
  return operands_of<T>(FusedConvolution{p.conv, p.x, p.w, p.y, blending});
}

template <class T>
auto operands_of(const ConvolutionBackwardData& p) {
  const Convolution& conv = p.conv;
  const Sizes sizes{count_of(conv.N, conv.H), conv.Cg, count_of(conv.Kg, conv.R)};
  return gemm::Transposed(Dgrad<T>{sizes, conv, p.dy, p.w, p.dx, p.blend});
}

template <class T>
auto operands_of(const ConvolutionBackwardFilter& p) {
  const Convolution& conv = p.conv;
  const Sizes sizes{conv.Kg, count_of(conv.Cg, conv.R), count_of(conv.N, conv.P)};
  return Wgrad<T>{sizes, conv, p.dy, p.x, p.dw, p.blend};
}

template <class Problem>
Support applies(const Problem& p, const Context&) {
  if (const Support support = indices_fit_32_bits(p.conv); support.reason_to_decline) return support;
  const dim3 grid = gemm::shared_tiles::grid_for(operands_of<float>(p), p.conv.groups);
  return std::max(grid.y, grid.z) <= simt::max_grid_height ? accept
                                                           : decline("too many groups or channels for one grid");
}

template <class Problem>
void schedule_gemm(const Problem& p, Schedule& schedule) {
  with_type(operand_type(p), [&]<class T>() {
    const auto operands = operands_of<T>(p);
    const dim3 grid = gemm::shared_tiles::grid_for(operands, p.conv.groups);
    const int k_tiles = simt::divide_up(operands.K, gemm::shared_tiles::tile);
    schedule.add(tuning::shared_tiles(schedule.context.device, 1.0 * grid.x * grid.y * grid.z, k_tiles),
                 [&] { gemm::shared_tiles::launch(operands, p.conv.groups, schedule.context.stream); });
  });
}

template <class Problem>
Rung rung(int algorithm) {
  return make_rung<Problem>({"implicit_gemm", "a tiled GEMM that does im2col on each entry as it loads it", algorithm},
                            applies, schedule_gemm);
}

}  // namespace implicit_gemm
}  // namespace

Rungs implicit_gemm_rungs() {
  using implicit_gemm::rung;
  return {rung<ConvolutionForward>(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM),
          rung<FusedConvolution>(CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM),
          rung<ConvolutionBackwardData>(CUDNN_CONVOLUTION_BWD_DATA_ALGO_0),
          rung<ConvolutionBackwardFilter>(CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0)};
}

}  // namespace tierdnn::tier2
