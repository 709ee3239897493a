/// @file
/// Activation with one thread per element. It reads before it writes, so the output may be an input.
#include "api/math/activation.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [forward]
template <class T>
__global__ void activation_forward_kernel(Activation f, std::int64_t count, FlatView<const T> x, FlatView<T> y,
                                          Blend blend) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    blend.store(y[i], math::activate(f, widen(x[i])));
  }
}
// [forward]

template <class T>
__global__ void activation_backward_kernel(Activation f, std::int64_t count, FlatView<const T> x, FlatView<const T> y,
                                           FlatView<const T> dy, FlatView<T> dx, Blend blend) {
  for (std::int64_t i = global_thread_index(); i < count; i += global_thread_count()) {
    blend.store(dx[i], math::activation_gradient(f, widen(x[i]), widen(y[i]), widen(dy[i])));
  }
}

void run(const ActivationForward& p, const Context& context) {
  const std::int64_t count = p.x.elements();
  with_any_type(p.x.type, [&]<class T>() {
    launch_for_each(count, context.stream, activation_forward_kernel<T>, p.f, count, p.x, p.y, p.blend);
  });
}

void run(const ActivationBackward& p, const Context& context) {
  const std::int64_t count = p.x.elements();
  with_type(p.x.type, [&]<class T>() {
    launch_for_each(count, context.stream, activation_backward_kernel<T>, p.f, count, p.x, p.y, p.dy, p.dx, p.blend);
  });
}

}  // namespace

Rungs activation_rungs() { return {naive<ActivationForward>(run), naive<ActivationBackward>(run)}; }

}  // namespace tierdnn::tier1
