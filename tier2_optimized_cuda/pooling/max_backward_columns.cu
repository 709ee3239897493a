/// @file
/// Max pooling's backward pass with a stride of 2 in NHWC, by scattering in registers: the rung `columns`. Builds on
/// max_backward_planes.cu.
///
/// @par Bottleneck
/// In NHWC a feature map is no run of memory, and enough of them to fill whole sectors are too large for a block.
/// @par Idea
/// A 3x3 window with a stride of 2 has 2x2 pixels of its own. Its third row is the next window's first, and so is its
/// third column. So a thread walks down a column of windows. It carries the third row's gradients in registers, and
/// shuffles the third column's to the next lane.
/// @par Applies when
/// The images are two-dimensional, the stride is 2, a window is at most 3x3, channels come in aligned vectors, and NaN
/// is ignored.
/// @par Numerics and ceiling
/// Tier 1's ties, and results repeat. A warp's first column and a strip's first row are worked out twice, from the L2
/// cache. Otherwise x, dy and dx cross the bus once.
#include "api/contract/problems/pooling.hpp"
#include "simt/cooperative.cuh"
#include "simt/packed_words.cuh"
#include "tier2_optimized_cuda/common/channel_vector.cuh"
#include "tier2_optimized_cuda/common/rounding.hpp"
#include "tier2_optimized_cuda/tuning/max_pooling.hpp"

namespace tierdnn::tier2 {
namespace {

/// A warp is so many channel vectors of so many columns. Its first column is only there to serve the second.
constexpr int vectors_per_warp = 4, columns_per_warp = simt::warp_size / vectors_per_warp;

/// Columns are numbered through all the strips of all the images.
struct WindowColumns {
  int count, rows, rows_each;
  FastDivmod by_groups, by_columns, by_strips;
};

// [kernel]
template <class View>
__global__ void __launch_bounds__(threads_per_block, 5)
    pooling_columns_kernel(Pooling pool, WindowColumns columns, View x, View dy, View dx) {
  using T = typename View::Element;
  constexpr int width = View::width, per_word = width / 4;
  using Packed = Vector<T, width>;
  const int lane = threadIdx.x % simt::warp_size;
  const auto [warp, group] = columns.by_groups.divide((blockIdx.x * threads_per_block + threadIdx.x) / simt::warp_size);
  const int column = warp * (columns_per_warp - 1) + lane / vectors_per_warp - 1;
  const auto [strips, q] = columns.by_columns.divide(max(column, 0));
  const auto [n, strip] = columns.by_strips.divide(strips);
  const int c = (group * vectors_per_warp + lane % vectors_per_warp) * width, left = 2 * q - pool.pad.w;
  const ChannelVector v{n, c, width};
  const bool exists = column >= 0 && column < columns.count && c < pool.C, stores = exists && lane >= vectors_per_warp;

  // What is missing reads as NaN, which never wins.
  const Packed missing = Packed::pack(each_element([](float) { return NAN; }, Floats<width>{}));
  const auto load = [&](const View& view, Point at, Point size) {
    return exists && inside(at, size) ? Packed::load(view.address(v, at, 0)) : missing;
  };
  Packed pixels[3][3];
  const auto load_row = [&](int r, int top) {
#pragma unroll
    for (int s = 0; s < 3; ++s)
      pixels[r][s] = load(x, {0, top + r, left + s}, {1, pool.H.h, min(pool.H.w, left + pool.R.w)});
  };
  simt::wait_for_previous_kernel();

  // A strip begins a window early, for what that one carries down.
  const int first = strip * columns.rows_each, early = pool.R.h == 3 && columns.rows_each < columns.rows;
  Floats<width> carried[2]{};
  load_row(2, 2 * (first - early) - pool.pad.h - 2);
#pragma unroll 1
  for (int step = -early; step < columns.rows_each; ++step) {
    const int p = first + step, top = 2 * p - pool.pad.h;
    for (int s = 0; s < 3; ++s) pixels[0][s] = pixels[2][s];
    load_row(1, top);
    load_row(2, top);
    const Packed gradients = load(dy, {0, p, q}, pool.P);
    const bool has_window = exists && inside({0, p, q}, pool.P);

    // A thread has no registers for the next window, so that gets only as far as the L2 cache.
    if (stores && step + 1 < columns.rows_each) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        if (const Point at{0, top + 3 + i / 2, left + i % 2}; inside(at, pool.H)) simt::prefetch(x.address(v, at, 0));
      }
      if (const Point at{0, p + 1, q}; inside(at, pool.P)) simt::prefetch(dy.address(v, at, 0));
    }

    // Comparing needs no floats, so 16-bit channels go two to a word.
    Floats<width> sums[3][2]{{carried[0], carried[1]}};
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      unsigned values[9], largest = simt::word_of(missing.words, word),
                          unclaimed = has_window ? simt::word_of(gradients.words, word) : 0;
#pragma unroll
      for (int i = 0; i < 9; ++i) {
        values[i] = i < 6 || pool.R.h == 3 ? simt::word_of(pixels[i / 3][i % 3].words, word)
                                           : simt::word_of(missing.words, word);
        largest = simt::larger_of_words<T>(largest, values[i]);
      }
      // The first pixel that equals the maximum takes the gradient. The third column is the next lane's first.
#pragma unroll
      for (int i = 0; i < 9; ++i) {
        const unsigned wins = simt::equal_in_words<T>(values[i], largest);
        Vector<T, per_word> share{unclaimed & wins};
        unclaimed &= ~wins;
        if (i % 3 == 2) share.words = __shfl_up_sync(simt::all_lanes, share.words, vectors_per_warp);
        for (int e = 0; e < per_word; ++e) sums[i / 3][i % 3 % 2][word * per_word + e] += share.unpack()[e];
      }
    }

#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const Point at{0, top + i / 2, left + i % 2};
      if (stores && step >= 0 && inside(at, pool.H)) dx.store(v, at, sums[i / 2][i % 2]);
    }
    for (int s = 0; s < 2; ++s) carried[s] = sums[2][s];
  }
}
// [kernel]

Support applies(const PoolingBackward& p, const Context&) {
  const Pooling& pool = p.pool;
  if (!pool.is_max || pool.propagate_nan) return decline("it is not a maximum that ignores NaN");
  const auto halves = [](int R, int stride, int pad) { return (R == 2 || R == 3) && stride == 2 && pad < R; };
  if (p.x.shape.rank != 4 || !halves(pool.R.h, pool.stride.h, pool.pad.h) ||
      !halves(pool.R.w, pool.stride.w, pool.pad.w)) {
    return decline("the windows are not 2 or 3 pixels high and wide, with a stride of 2");
  }
  if (const Support support = small_types_and_offsets({p.x, p.dy, p.dx}); support.reason_to_decline) return support;
  return channels_are_vectors({p.x, p.dy, p.dx}) ? accept : decline("the channels are not aligned vectors");
}

void run(const PoolingBackward& p, const Context& context) {
  // The last row and column may have pixels but no windows.
  const Pooling& pool = p.pool;
  const int rows = simt::divide_up(pool.H.h + pool.pad.h, 2), per_row = simt::divide_up(pool.H.w + pool.pad.w, 2);
  with_small_type(p.x.type, [&]<class T>() {
    using View = ChannelVectorView<T, true>;
    const int groups = simt::divide_up(pool.C, vectors_per_warp * View::width);
    const double windows = 1.0 * pool.N * rows * per_row * groups * vectors_per_warp;
    const int rows_each = even_piece(rows, tuning::windows_per_strip(windows, rows, context.device.multiprocessors));
    const int strips = simt::divide_up(rows, rows_each);
    const WindowColumns columns{pool.N * strips * per_row, rows, rows_each, groups, per_row, strips};
    const int warps = simt::divide_up(columns.count, columns_per_warp - 1) * groups;
    simt::launch_dependent(pooling_columns_kernel<View>, simt::divide_up(warps, threads_per_block / simt::warp_size),
                           threads_per_block, 0, context.stream, pool, columns, View(p.x), View(p.dy),
                           View(p.dx, p.blend));
  });
}

}  // namespace

Rungs pooling_columns_rungs() {
  return {make_rung<PoolingBackward>({"columns", "a thread walks down a column of windows, and scatters in registers"},
                                     applies, run)};
}

}  // namespace tierdnn::tier2
