/// @file
/// Divisive normalisation on bundles of channels. Builds on bundle.cuh.
///
/// @par Bottleneck
/// Backward, a tier 1 thread works out the energy of every window that covers its cell: 625 loads for n = 5.
/// @par Idea
/// One launch works out each window once, and leaves what it sends to its cells in scratch memory. A second gathers.
/// @par Applies when
/// Always, within small_types_and_offsets(). Large problems go part by part. If even one plane's two floats for each
/// cell do not fit, each thread works out the windows that it needs.
/// @par Numerics and ceiling
/// Tier 1's sums. Each window has its own mean, so no sum can slide, and the loads from the L1 cache are the limit.
#include "api/contract/problems/local_norm.hpp"
#include "simt/approximate.cuh"
#include "tier2_optimized_cuda/common/bundle.cuh"
#include "tier2_optimized_cuda/common/parts.hpp"
#include "tier2_optimized_cuda/common/window.cuh"

namespace tierdnn::tier2 {
namespace {

struct Window {
  explicit Window(const DivisiveNorm& norm)
      : H(norm.H),
        back((norm.R - 1) / Point{2, 2, 2}),
        forward(norm.R / Point{2, 2, 2}),
        a(static_cast<float>(norm.a / static_cast<double>(volume(norm.R)))),
        b(static_cast<float>(norm.b)),
        k(static_cast<float>(norm.k)) {}

  Point H, back, forward;
  float a, b, k;  ///< a is divided by the window's cells.
};

template <class View>
using FloatView = BundleView<float, false, View::width>;

template <class View>
__device__ typename View::Values load_or_zeros(const View& view, const Cell& cell) {
  return view ? view.load(cell, cell.at).unpack() : typename View::Values{};
}

/// What the window at `cell` gives. Forward, `from` is x and `direct` is y. Backward, `from` is dy and `direct` is the
/// part of dx that does not pass through an energy.
template <class View>
struct WindowResults {
  using Values = typename View::Values;

  __device__ WindowResults(const Window& window, const Cell& cell, const View& x, const View& means, const View& from)
      : mean(load_or_zeros(means, cell)) {
    Values squares{};
    const CellRange box = CellRange{cell.at - window.back, cell.at + window.forward + 1}.within(window.H);
    for_each_cell<3>(
        box, [&](Point q) { return x.load(cell, q); },
        [&](Point, const auto& loaded) {
          const auto values = loaded.unpack();
          for (int lane = 0; lane < View::width; ++lane) {
            const float distance = values[lane] - mean[lane];
            distances[lane] += distance;
            squares[lane] += distance * distance;
          }
        });
    energy = each_lane([&](float sum) { return window.k + window.a * sum; }, squares);
    direct = each_lane([&](float value, float e) { return value * simt::approximate_pow(e, -window.b); },
                       from.load(cell, cell.at).unpack(), energy);
  }

  /// A cell's gradient gains this times its distance from the window's mean.
  __device__ Values slope(const Window& window, const Cell& cell, const View& x) const {
    return each_lane([&](float d, float value, float e) { return -2 * window.a * window.b * d * value / e; }, direct,
                     x.load(cell, cell.at).unpack(), energy);
  }

  Values mean, distances{}, energy, direct;
};

/// Stores whichever of the three results have data.
template <class View, class Result>
__global__ void __launch_bounds__(bundle_threads)
    windows_kernel(Window window, Cells cells, View x, View means, View from, Result direct, FloatView<View> slopes,
                   View dmeans) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  const WindowResults<View> results(window, cell, x, means, from);
  if (direct) direct.store(cell, cell.at, results.direct);
  if (!slopes && !dmeans) return;

  const auto slope = results.slope(window, cell, x);
  if (slopes) slopes.store(cell, cell.at, slope);
  if (dmeans)
    dmeans.store(cell, cell.at, each_lane([](float s, float sum) { return -s * sum; }, slope, results.distances));
}

__device__ CellRange covering(const Window& window, Point at) {
  return CellRange{at - window.forward, at + window.back + 1}.within(window.H);
}

__device__ float add_share(float sum, float slope, float value, float mean) { return sum + slope * (value - mean); }

template <class View>
__global__ void __launch_bounds__(bundle_threads)
    gather_kernel(Window window, Cells cells, View x, View means, FloatView<View> direct, FloatView<View> slopes,
                  View dx) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  // [gather]
  const auto own = x.load(cell, cell.at).unpack();
  auto sums = direct.load(cell, cell.at).unpack();

  const auto load = [&](Point p) {
    return std::pair{slopes.load(cell, p), means ? means.load(cell, p) : typename View::Loaded{}};
  };
  for_each_cell<2>(covering(window, cell.at), load, [&](Point, const auto& loaded) {
    sums = each_lane(add_share, sums, loaded.first.unpack(), own, loaded.second.unpack());
  });
  dx.store(cell, cell.at, sums);
  // [gather]
}

/// The same without scratch memory.
template <class View>
__global__ void __launch_bounds__(bundle_threads)
    recompute_kernel(Window window, Cells cells, View x, View means, View dy, View dx) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  const auto own = x.load(cell, cell.at).unpack();
  const CellRange box = covering(window, cell.at);
  typename View::Values sums{};
  for (const Point step : each_point(box.end - box.first)) {
    const Cell other{cell.n, cell.c, cell.channels, box.first + step};
    const WindowResults<View> results(window, other, x, means, dy);
    if (other.at == cell.at) add_scaled(sums, 1, results.direct);
    sums = each_lane(add_share, sums, results.slope(window, other, x), own, results.mean);
  }
  dx.store(cell, cell.at, sums);
}

std::int64_t plane_bytes(const DivisiveNormBackward& p) { return volume(p.norm.H) * 2 * size_of(CUDNN_DATA_FLOAT); }

Support applies(const DivisiveNormForward& p, const Context&) { return small_types_and_offsets({p.x, p.y}); }

Support applies(const DivisiveNormBackward& p, const Context&) { return small_types_and_offsets({p.x, p.dx}); }

void run(const DivisiveNormForward& p, const Context& context) {
  with_view({p.x, p.means, p.y}, [&]<class View>() {
    const Cells cells(p.x, p.norm.H, View::width);
    const Tensor none{.shape = p.x.shape};
    launch_threads(cells.count(), context.stream, windows_kernel<View, View>, Window(p.norm), cells, View(p.x),
                   View(p.means), View(p.x), View(p.y, p.blend), FloatView<View>(none), View(none));
  });
}

template <class View>
void run_without_scratch(const DivisiveNormBackward& p, const Context& context) {
  const Cells cells(p.x, p.norm.H, View::width);
  const View x(p.x), means(p.means), dy(p.dy);
  launch_threads(cells.count(), context.stream, recompute_kernel<View>, Window(p.norm), cells, x, means, dy,
                 View(p.dx, p.blend));
  if (!p.dmeans.data) return;
  const FloatView<View> none(Tensor{.shape = p.x.shape});
  launch_threads(cells.count(), context.stream, windows_kernel<View, FloatView<View>>, Window(p.norm), cells, x, means,
                 dy, none, none, View(p.dmeans, p.blend));
}

void run(const DivisiveNormBackward& p, const Context& context) {
  with_small_type(p.x.type, [&]<class T>() {
    using View = BundleView<T, false>;
    if (plane_bytes(p) > part_bytes) return run_without_scratch<View>(p, context);
    for_each_part(p.x.shape, 1, plane_bytes(p), context.stream, [&](const Part& part) {
      const Tensor x = part(p.x);
      const FloatView<View> direct(packed_like(x, part.scratch));
      const FloatView<View> slopes(packed_like(x, static_cast<float*>(part.scratch) + x.elements()));
      const View means(part(p.means));
      const Cells cells(x, p.norm.H, View::width);
      launch_threads(cells.count(), context.stream, windows_kernel<View, FloatView<View>>, Window(p.norm), cells,
                     View(x), means, View(part(p.dy)), direct, slopes, View(part(p.dmeans), p.blend));
      launch_threads(cells.count(), context.stream, gather_kernel<View>, Window(p.norm), cells, View(x), means, direct,
                     slopes, View(part(p.dx), p.blend));
    });
  });
}

}  // namespace

Rungs divisive_norm_rungs() {
  return {make_rung<DivisiveNormForward>(bundle_info, applies, run),
          make_rung<DivisiveNormBackward>(bundle_info, applies, run)};
}

}  // namespace tierdnn::tier2
