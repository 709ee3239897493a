/// @file
/// Matrix multiplication with one thread per element of c.
#include "api/contract/problems/matmul.hpp"
#include "device_math/epilogue.cuh"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [matmul]
/// n varies fastest, so the threads of a warp share each element of a and read neighbouring columns of b.
template <class T>
__global__ void matmul_kernel(std::int64_t outputs, int B1, int M, int N, int K, ImageView<const T> a,
                              ImageView<const T> b, math::DeviceEpilogue<LongSum> epilogue) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < outputs; i += gridDim.x * blockDim.x) {
    const auto [b0, b1, at] = unflatten(i, B1, {1, M, N});
    const int m = at.h, n = at.w;
    LongSum sum = 0;
    for (int k = 0; k < K; ++k) sum += widen(a(b0, b1, {0, m, k})) * widen(b(b0, b1, {0, k, n}));
    epilogue.store(sum, b0, b1, at);
  }
}
// [matmul]

/// One thread for each column.
template <class T>
__global__ void bias_activation_backward_kernel(Activation f, std::int64_t M, int N, FlatView<const T> z,
                                                FlatView<const T> dy, FlatView<T> dz, FlatView<T> dbias) {
  for (std::int64_t n = blockIdx.x * blockDim.x + threadIdx.x; n < N; n += gridDim.x * blockDim.x) {
    LongSum sum = 0;
    for (std::int64_t i = n; i < M * N; i += N) {
      Accumulator<T> gradient = widen(dy[i]);
      if (z) gradient = math::activation_gradient(f, widen(z[i]), math::activate(f, widen(z[i])), gradient);
      if (dz) dz[i] = narrow<T>(gradient);
      sum += gradient;
    }
    dbias[n] = narrow<T>(sum);
  }
}

void run(const BiasActivationBackward& p, const Context& context) {
  with_type(p.dy.type, [&]<class T>() {
    bias_activation_backward_kernel<T>
        <<<blocks_for(p.N()), block_threads, 0, context.stream>>>(p.f, p.M(), p.N(), p.z, p.dy, p.dz, p.dbias);
  });
}

void run(const Matmul& p, const Context& context) {
  const std::int64_t outputs = p.c.elements();
  const math::DeviceEpilogue<LongSum> epilogue(p.epilogue, p.c);
  with_type(p.a.type, [&]<class T>() {
    matmul_kernel<T><<<blocks_for(outputs), block_threads, 0, context.stream>>>(outputs, p.c.shape[1], p.M(), p.N(),
                                                                                p.K(), p.a, p.b, epilogue);
  });
}

}  // namespace

Rungs matmul_rungs() { return {naive<Matmul>(run), naive<BiasActivationBackward>(run)}; }

}  // namespace tierdnn::tier1
