#include "tier2_optimized_cuda/convolution/common/indexing.cuh"
#include "tier2_optimized_cuda/convolution/common/partial_sums.cuh"
#include "tier2_optimized_cuda/gemm/8_split_k.cuh"
#include "tier2_optimized_cuda/tuning/implicit_gemm.hpp"

namespace tierdnn::tier2 {
namespace {

/// The split-K kernel's `Result`. Entries go through a run of a tap's vectors, then the taps, and then the next runs.
template <class T>
struct ImageResult {
  struct Entry {
    bool exists;
    std::int64_t offset;
    int k, c;
    Point tap;
  };

  __device__ Entry entry(int i) const {
    const auto [k, at] = by_shape.unflatten(width == 4 ? i / 4 : i);
    const int tap = at.h, c = width * (at.d * run + at.w);
    return {k < to.N && c < to.C, (std::int64_t{k} * to.plane() + tap) * tap_stride + c, k, c,
            by_taps.unflatten(tap).at};
  }

  template <std::size_t Width>
  __device__ void store(const Entry& at, const std::array<float, Width>& sums) const {
    if (stores_vectors) {
      for (const float sum : sums) epilogue.watch(sum);
      return Vector<T, Width>::pack(sums).store(&to.at<T>(at.k, at.c, at.tap));
    }
    for (int i = 0; i < int{Width}; ++i) {
      if (at.c + i < to.C) to.store<T>(at.k, at.c + i, at.tap, sums[i], epilogue);
    }
  }

  Image to;
  FusedEpilogue epilogue;
  PointDivmod by_shape, by_taps;
  int tap_stride, width, run;
  bool stores_vectors;
};

}  // namespace

void reduce_splits(const PartialSums& partials, const Image& to, const ConvProblem& problem, Schedule& schedule) {
  const auto results = static_cast<double>(partials.split_stride);
  schedule.add(tuning::sum_of_partials(schedule.context.device, results, partials.splits, to.stride_c > 1), [&] {
    const int width = partials.tap_stride % 4 == 0 ? 4 : 1, vectors = partials.tap_stride / width;
    // If the result's taps are innermost, a warp takes a few vectors from each of several, and so whole sectors on
    // both sides. With many splits only the loads count.
    const bool transposes = partials.splits <= 24 && to.plane() > 1 && to.stride_c > 1;
    const int run = transposes ? std::min(vectors, 16 / width) : vectors;
    const Point shape{simt::divide_up(vectors, run), to.plane(), run};
    FusedEpilogue epilogue = problem.epilogue;
    if (problem.pass == Pass::wgrad) epilogue.residual = to.data;
    const bool stores_vectors = epilogue.is_identity() && to.has_channel_vectors(width * to.element_bytes);

    with_small_type(to.is_float() ? CUDNN_DATA_FLOAT : problem.type, [&]<class T>() {
      const ImageResult<T> result{to, epilogue, shape, to.size(), partials.tap_stride, width, run, stores_vectors};
      const auto launch =
          width == 4 ? gemm::split_k::launch<4, ImageResult<T>> : gemm::split_k::launch<1, ImageResult<T>>;
      launch({partials.data, partials.splits, partials.split_stride}, result, to.N * volume(shape) * width,
             schedule.context.stream);
    });
  });
}

}  // namespace tierdnn::tier2
