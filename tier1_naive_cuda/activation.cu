/// @file
/// Activation with one thread per element. It reads before it writes, so the output may be an input.
#include "device_math/activation.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [forward]
template <class T>
__global__ void activation_forward_kernel(Activation f, std::int64_t count, FlatView<const T> x, FlatView<T> y,
                                          Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    blend.store(y[i], math::activate(f, widen(x[i])));
  }
}
// [forward]

template <class T>
__global__ void activation_backward_kernel(Activation f, std::int64_t count, FlatView<const T> x, FlatView<const T> y,
                                           FlatView<const T> dy, FlatView<T> dx, Blend blend) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    blend.store(dx[i], math::activation_gradient(f, widen(x[i]), widen(y[i]), widen(dy[i])));
  }
}

// [launch]
void run(const ActivationForward& p, const Context& context) {
  const std::int64_t count = p.x.elements();
  with_any_type(p.x.type, [&]<class T>() {
    activation_forward_kernel<T>
        <<<blocks_for(count), block_threads, 0, context.stream>>>(p.f, count, p.x, p.y, p.blend);
  });
}
// [launch]

void run(const ActivationBackward& p, const Context& context) {
  const std::int64_t count = p.x.elements();
  with_type(p.x.type, [&]<class T>() {
    activation_backward_kernel<T>
        <<<blocks_for(count), block_threads, 0, context.stream>>>(p.f, count, p.x, p.y, p.dy, p.dx, p.blend);
  });
}

}  // namespace

Rungs activation_rungs() { return {naive<ActivationForward>(run), naive<ActivationBackward>(run)}; }

}  // namespace tierdnn::tier1
