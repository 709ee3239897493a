/// @file
/// Local response normalisation, by its definition.
#include <algorithm>
#include <cmath>
#include <vector>

#include "api/contract/problems/local_norm.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [forward]
/// The first and the last channel of c's window that exist.
std::pair<std::int64_t, std::int64_t> window(const LocalNorm& norm, Planes at, std::int64_t c) {
  return {std::max<std::int64_t>(c - norm.back(), 0), std::min(c + norm.forward(), at.C - 1)};
}

/// k + a / n * the sum of squares over channel c's window. Channels that do not exist count as 0.
template <class T>
double energy(const LocalNorm& norm, Planes at, FlatView<const T> x, std::int64_t n, std::int64_t c, std::int64_t s) {
  double squares = 0;
  const auto [first, last] = window(norm, at, c);
  for (std::int64_t j = first; j <= last; ++j) squares += std::pow(double{x[at(n, j, s)]}, 2);
  return norm.k + norm.a / norm.n * squares;
}

template <class T>
void lrn_forward(const LocalNorm& norm, Planes at, FlatView<const T> x, FlatView<T> y, Blend blend) {
  for (const auto [n, c, s] : each_index(at.N, at.C, at.S)) {
    blend.store(y[at(n, c, s)], x[at(n, c, s)] * std::pow(energy(norm, at, x, n, c, s), -norm.b));
  }
}
// [forward]

// [backward]
/// y(c) depends on x(c) directly, and on every x(j) of its window through the energy.
template <class T>
void lrn_backward(const LocalNorm& norm, Planes at, FlatView<const T> x, FlatView<const T> dy, FlatView<T> dx,
                  Blend blend) {
  for (const auto [n, s] : each_index(at.N, at.S)) {
    std::vector<double> sums(at.C);
    for (std::int64_t c = 0; c < at.C; ++c) {
      const std::int64_t i = at(n, c, s);
      const double e = energy(norm, at, x, n, c, s);
      const double de = -norm.b * dy[i] * x[i] * std::pow(e, -norm.b - 1);
      sums[c] += dy[i] * std::pow(e, -norm.b);
      const auto [first, last] = window(norm, at, c);
      for (std::int64_t j = first; j <= last; ++j) sums[j] += de * 2 * norm.a / norm.n * x[at(n, j, s)];
    }
    for (std::int64_t c = 0; c < at.C; ++c) blend.store(dx[at(n, c, s)], sums[c]);
  }
}
// [backward]

void run(const LrnForward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { lrn_forward<T>(p.norm, p.planes, p.x, p.y, p.blend); });
}

void run(const LrnBackward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { lrn_backward<T>(p.norm, p.planes, p.x, p.dy, p.dx, p.blend); });
}

}  // namespace

Rungs divisive_norm_rungs();

Rungs local_norm_rungs() {
  return join({{reference<LrnForward>(run), reference<LrnBackward>(run)}, divisive_norm_rungs()});
}

}  // namespace tierdnn::tier0
