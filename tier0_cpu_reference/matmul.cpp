/// @file
/// Matrix multiplication, by its definition.
#include "api/contract/problems/matmul.hpp"

#include "tier0_cpu_reference/epilogue.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [matmul]
/// c(m,n) is the sum of a(m,k) b(k,n) over k, in each matrix (b0, b1) of the batch.
template <class T>
void matmul(const Matmul& p, ImageView<const T> a, ImageView<const T> b) {
  for (int b0 = 0; b0 < p.c.shape[0]; ++b0) {
    in_parallel(p.c.shape[1], p.M(), [&](int b1, int m) {
      for (int n = 0; n < p.N(); ++n) {
        double sum = 0;
        for (int k = 0; k < p.K(); ++k) sum += double{a(b0, b1, {0, m, k})} * b(b0, b1, {0, k, n});
        store(p.epilogue, sum, p.c, b0, b1, {0, m, n});
      }
    });
  }
}
// [matmul]

// [bias_activation]
template <class T>
void bias_activation_backward(const BiasActivationBackward& p, FlatView<const T> z, FlatView<const T> dy,
                              FlatView<T> dz, FlatView<T> dbias) {
  for (int n = 0; n < p.N(); ++n) {
    double sum = 0;
    for (std::int64_t i = n; i < p.dy.elements(); i += p.N()) {
      const double gradient = z ? activation_gradient(p.f, z[i], activate(p.f, z[i]), dy[i]) : double{dy[i]};
      if (dz) dz[i] = narrow<T>(gradient);
      sum += gradient;
    }
    dbias[n] = narrow<T>(sum);
  }
}
// [bias_activation]

void run(const BiasActivationBackward& p, const Context&) {
  with_type(p.dy.type, [&]<class T>() { bias_activation_backward<T>(p, p.z, p.dy, p.dz, p.dbias); });
}

void run(const Matmul& p, const Context&) {
  with_type(p.a.type, [&]<class T>() { matmul<T>(p, p.a, p.b); });
}

}  // namespace

Rungs matmul_rungs() { return {reference<Matmul>(run), reference<BiasActivationBackward>(run)}; }

}  // namespace tierdnn::tier0
