/// @file
/// im2col: every window of x as a column of a matrix.
#include "tier0_cpu_reference/convolve.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [im2col]
/// Row (c,r) and column (n,p) hold the input that tap r of channel c meets at output p of image n.
template <class T>
void im2col(const Convolution& conv, ImageView<const T> x, T* columns) {
  for (int c = 0; c < conv.C; ++c) {
    for (const Point r : each_point(conv.R)) {
      for (int n = 0; n < conv.N; ++n) {
        for (const Point p : each_point(conv.P)) {
          const Point h = input_cell(conv, p, r);
          *columns++ = inside(h, conv.H) ? x(n, c, h) : T(0);
        }
      }
    }
  }
}
// [im2col]

void run(const Im2Col& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { im2col<T>(p.conv, p.x, static_cast<T*>(p.columns.data)); });
}

}  // namespace

Rungs im2col_rungs() { return {reference<Im2Col>(run)}; }

}  // namespace tierdnn::tier0
