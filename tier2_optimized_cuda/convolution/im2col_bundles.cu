/// @file
/// cudnnIm2Col, on bundles of channels. bundle.cuh makes the argument.
///
/// The matrix is a batch of images too: for each tap, a copy of the batch that is moved by that tap's reach. A thread
/// takes one output cell of one bundle through all the copies, so the caches serve every read of x but the first.
#include "tier2_optimized_cuda/common/bundle.cuh"
#include "tier2_optimized_cuda/convolution/indexing.cuh"

namespace tierdnn::tier2 {
namespace {

/// The matrix's channels are far apart, whatever x's are.
template <class View>
using CopiesView = BundleView<typename View::Element, false, View::width>;

// [copies]
template <class View>
__global__ void __launch_bounds__(bundle_threads)
    im2col_kernel(Indexing conv, Cells cells, View x, CopiesView<View> copies) {
  const int i = begin_thread();
  if (i >= cells.count()) return;
  const Cell cell = cells[i];
  int copy = 0;
  for (const Point r : each_point(conv.R)) {
    const Point h = conv.input_cell(cell.at, r);
    const auto values = inside(h, conv.H) ? x.load(cell, h).unpack() : typename View::Values{};
    copies.store({copy * conv.N + cell.n, cell.c, cell.channels}, cell.at, values);
    ++copy;
  }
}
// [copies]

/// The first tap's rows of the matrix, as N images. The next tap's N images follow on.
Tensor first_copy(const Im2Col& p) {
  const Point P = p.conv.P;
  const std::int64_t plane = volume(P), channel = plane * p.conv.N * volume(p.conv.R);
  return {.type = p.columns.type,
          .shape = {p.conv.N, p.conv.C, P.d, P.h, P.w},
          .strides = {plane, channel, plane / P.d, P.w, 1},
          .data = p.columns.data};
}

void run(const Im2Col& p, const Context& context) {
  with_view({p.x}, [&]<class View> {
    const Tensor copy = first_copy(p);
    const Cells cells(copy, p.conv.P, View::width);
    launch_threads(cells.count(), context.stream, im2col_kernel<View>, Indexing(p.conv), cells, View(p.x),
                   CopiesView<View>(copy));
  });
}

}  // namespace

Rungs im2col_bundles_rungs() {
  return {
      Rung<Im2Col>{.about = bundle_about,
                   .applies = [](const Im2Col& p, const Context&) { return small_types_and_offsets({p.x, p.columns}); },
                   .run = run}};
}

}  // namespace tierdnn::tier2
