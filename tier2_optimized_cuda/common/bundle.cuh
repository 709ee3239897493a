/// @file
/// A few channels of one cell, for the operations that work on the geometry of an image.
///
/// @par Bottleneck
/// Finding a window's cells, testing their bounds and weighing them costs a tier 1 thread far more than its loads do.
/// In NHWC, each lane of those loads also reads a sector of its own.
/// @par Idea
/// All channels share that geometry, so a thread takes a *bundle* of them. In NHWC a bundle is one 16-byte vector,
/// and the next thread takes the next bundle. Otherwise it is four loads from four planes, and the next thread takes
/// the next cell. Either way a warp reads whole sectors, and one kernel serves both.
/// @par Applies when
/// Always, within small_types_and_offsets().
/// @par Numerics and ceiling
/// Tier 1's sums. Where windows overlap, the caches serve all reads but the first.
#pragma once

#include "api/contract/views.hpp"
#include "simt/dependent_launch.cuh"
#include "tier2_optimized_cuda/common/axes.hpp"
#include "tier2_optimized_cuda/common/fast_divmod.cuh"
#include "tier2_optimized_cuda/common/vector.cuh"

namespace tierdnn::tier2 {

inline constexpr RungInfo bundle_info{"bundles", "a thread works out one cell's geometry for several channels"};
inline constexpr int bundle_threads = 128;

struct Cell {
  int n, c;      ///< The bundle's first channel,
  int channels;  ///< and how many there are from it on.
  Point at;
};

/// Numbers the bundles of a tensor in the order of memory.
class Cells {
 public:
  /// `like` gives the images, the channels and the layout.
  Cells(const Tensor& like, Point size, int width)
      : C_(like.shape[1]),
        width_(width),
        bundles_(simt::divide_up(C_, width)),
        count_(static_cast<int>(volume(size)) * bundles_ * like.shape[0]),
        size_(size),
        channels_last_(like.strides[1] < like.strides[like.shape.rank - 1]),
        inner_(channels_last_ ? bundles_ : 1),
        w_(size.w),
        h_(size.h),
        d_(size.d),
        outer_(channels_last_ ? 1 : bundles_) {}

  constexpr int count() const { return count_; }

  __device__ Cell operator[](int i) const {
    const auto [cells, inner] = inner_.divide(i);
    const auto [rows, w] = w_.divide(cells);
    const auto [slices, h] = h_.divide(rows);
    const auto [planes, d] = d_.divide(slices);
    const auto [n, outer] = outer_.divide(planes);
    const int c = (inner + outer) * width_;
    return {n, c, C_ - c, {d, h, w}};
  }

  /// The number of the bundle at `at`, in the same image and channels as `cell`.
  __device__ int number(const Cell& cell, int bundle, Point at) const {
    const int plane = channels_last_ ? cell.n : cell.n * bundles_ + bundle;
    const int place = ((plane * size_.d + at.d) * size_.h + at.h) * size_.w + at.w;
    return channels_last_ ? place * bundles_ + bundle : place;
  }

 private:
  int C_, width_, bundles_, count_;
  Point size_;
  bool channels_last_;
  FastDivmod inner_, w_, h_, d_, outer_;
};

/// The running thread's number, once the kernel may touch memory.
__device__ inline int begin_thread() {
  simt::wait_for_previous_kernel();
  return static_cast<int>(blockIdx.x * bundle_threads + threadIdx.x);
}

template <class... Parameters, class... Arguments>
void launch_threads(int count, simt::Stream stream, void (*kernel)(Parameters...), const Arguments&... arguments) {
  simt::launch_dependent(kernel, simt::divide_up(count, bundle_threads), bundle_threads, 0, stream, arguments...);
}

/// An ImageView that moves bundles. `Adjacent` says that each is an aligned vector.
template <class T, bool Adjacent, int Width = Adjacent ? full_width<T> : 4>
class BundleView {
 public:
  static constexpr int width = Width;
  static constexpr bool adjacent = Adjacent;
  using Element = T;
  using Values = Floats<Width>;

  struct Loaded {
    __device__ Values unpack() const {
      Values values;
      for (int lane = 0; lane < Width; lane += run) {
        const Floats<run> part = parts[lane / run].unpack();
        for (int i = 0; i < run; ++i) values[lane + i] = part[i];
      }
      return values;
    }

    static constexpr int run = Adjacent ? Width : 1;
    Vector<T, run> parts[Width / run];
  };

  BundleView(const Tensor& tensor, Blend blend = {}) : BundleView(ImageView<T>(tensor), blend) {}

  // [view]
  /// Past the last channel, it reads that one again.
  __device__ Loaded load(const Cell& cell, Point at) const {
    Loaded loaded;
    for (int lane = 0; lane < Width; lane += Loaded::run) {
      loaded.parts[lane / Loaded::run] = Vector<T, Loaded::run>::load(address(cell, at, min(lane, cell.channels - 1)));
    }
    return loaded;
  }
  // [view]

  __device__ void store(const Cell& cell, Point at, const Values& values) const {
    if constexpr (Adjacent) {
      blend_.store(address(cell, at, 0), values);
    } else {
      const Values results = blend_(values, [&] { return load(cell, at).unpack(); });
#pragma unroll
      for (int lane = 0; lane < Width; ++lane) {
        if (lane < cell.channels) *address(cell, at, lane) = narrow<T>(results[lane]);
      }
    }
  }

  __device__ T* address(const Cell& cell, Point at, int lane) const {
    // Unsigned, or the compiler would widen each term to 64 bits before adding.
    const unsigned plane = cell.n * stride_n_ + (Adjacent ? cell.c : (cell.c + lane) * stride_c_);
    const unsigned place = at.d * stride_.d + at.h * stride_.h + at.w * stride_.w;
    return data_ + (plane + place);
  }

  /// False for an optional tensor that the caller left out.
  __device__ explicit operator bool() const { return data_ != nullptr; }

 private:
  BundleView(const ImageView<T>& view, Blend blend)
      : data_(view.data),
        stride_n_(static_cast<int>(view.stride_n)),
        stride_c_(static_cast<int>(view.stride_c)),
        stride_{static_cast<int>(view.stride_d), static_cast<int>(view.stride_h), static_cast<int>(view.stride_w)},
        blend_(blend) {}

  T* data_;
  int stride_n_, stride_c_;
  Point stride_;
  VectorBlend blend_;
};

/// Whether the channels of every tensor with data come in aligned vectors.
inline bool channels_are_vectors(std::initializer_list<Tensor> tensors) {
  return std::ranges::all_of(tensors, [](const Tensor& tensor) {
    Axes axes{{tensor.shape[1], {static_cast<int>(tensor.strides[1])}}};
    for (const MergedAxis& axis : merged_axes({&tensor, 1}, ~2U)) axes.push_back(axis);
    return holds_vectors(tensor, 0, axes, 16 / size_of(tensor.type));
  });
}

/// Calls `body<View>()` with the BundleView that suits all the tensors.
template <class Body>
void with_view(std::initializer_list<Tensor> tensors, const Body& body) {
  const bool adjacent = channels_are_vectors(tensors);
  with_small_type(tensors.begin()->type, [&]<class T>() {
    adjacent ? body.template operator()<BundleView<T, true>>() : body.template operator()<BundleView<T, false>>();
  });
}

template <std::size_t Width>
__device__ void add_scaled(std::array<float, Width>& sums, float weight, const std::array<float, Width>& values) {
  for (std::size_t lane = 0; lane < Width; ++lane) sums[lane] += weight * values[lane];
}

}  // namespace tierdnn::tier2
