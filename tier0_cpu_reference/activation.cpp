/// @file
/// Activation, by its definition.
#include "tier0_cpu_reference/activation_formulas.hpp"
#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

// [forward]
template <class T>
void activation_forward(const Activation& f, std::int64_t count, FlatView<const T> x, FlatView<T> y, Blend blend) {
  for (std::int64_t i = 0; i < count; ++i) blend.store(y[i], activate(f, x[i]));
}
// [forward]

template <class T>
void activation_backward(const Activation& f, std::int64_t count, FlatView<const T> x, FlatView<const T> y,
                         FlatView<const T> dy, FlatView<T> dx, Blend blend) {
  for (std::int64_t i = 0; i < count; ++i) blend.store(dx[i], activation_gradient(f, x[i], y[i], dy[i]));
}

void run(const ActivationForward& p, const Context&) {
  with_any_type(p.x.type, [&]<class T>() { activation_forward<T>(p.f, p.x.elements(), p.x, p.y, p.blend); });
}

void run(const ActivationBackward& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { activation_backward<T>(p.f, p.x.elements(), p.x, p.y, p.dy, p.dx, p.blend); });
}

}  // namespace

Rungs activation_rungs() { return {reference<ActivationForward>(run), reference<ActivationBackward>(run)}; }

}  // namespace tierdnn::tier0
