/// @file
/// Activation with 16-byte loads and stores, in a grid-stride loop. Builds on tier 1.
///
/// @par Bottleneck
/// A tier 1 thread asks for one float and waits. Even a full SM then has only 8 KB on their way, which is half of what
/// it takes to keep memory busy.
/// @par Idea
/// One instruction can load a float4. That is four times the bytes in flight, for a quarter of the instructions.
/// @par Applies when
/// It is the forward pass on floats, alpha is 1 and beta 0, and x and y are packed alike and aligned to 16 bytes.
/// @par Numerics and ceiling
/// Tier 1's formulas. Each byte crosses the bus once.
#include "device_math/activation.cuh"
#include "tier2_optimized_cuda/common/alignment.hpp"
#include "tier2_optimized_cuda/common/axes.hpp"

namespace tierdnn::tier2 {
namespace {

// [kernel]
__global__ void activation_float4_kernel(Activation f, int count, const float* x, float* y) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, threads = gridDim.x * blockDim.x;
  const int vectors = count / 4;

  // A grid-stride loop: neighbouring threads take neighbouring vectors, and the whole grid then moves on.
  for (int i = thread; i < vectors; i += threads) {
    const float4 in = reinterpret_cast<const float4*>(x)[i];
    const float4 out{math::activate(f, in.x), math::activate(f, in.y), math::activate(f, in.z),
                     math::activate(f, in.w)};
    reinterpret_cast<float4*>(y)[i] = out;
  }

  // Up to three elements are left over.
  if (thread < count % 4) y[4 * vectors + thread] = math::activate(f, x[4 * vectors + thread]);
}
// [kernel]

Support applies(const ActivationForward& p, const Context&) {
  if (const Support support = floats_and_small_offsets({p.x, p.y}); support.reason_to_decline) return support;
  if (p.blend.alpha != 1 || p.blend.beta != 0) return decline("alpha is not 1, or beta is not 0");
  const Axes axes = merged_axes(std::array{p.x, p.y});
  if (!is_contiguous(0, axes) || !is_contiguous(1, axes)) return decline("x and y are not packed alike");
  return is_aligned(p.x.data, 16) && is_aligned(p.y.data, 16) ? accept : decline("x or y is not aligned to 16 bytes");
}

void run(const ActivationForward& p, const Context& context) {
  constexpr int threads = 256, blocks_per_sm = 8;  // An SM holds 2,048 threads, and more blocks would only queue.
  const auto count = static_cast<int>(p.x.elements());
  const int blocks = std::min(simt::divide_up(count, 4 * threads), blocks_per_sm * context.device.multiprocessors);
  simt::launch(activation_float4_kernel, blocks, threads, 0, context.stream, p.f, count,
               static_cast<const float*>(p.x.data), static_cast<float*>(p.y.data));
}

}  // namespace

Rungs float4_rungs() {
  return {make_rung<ActivationForward>({"float4", "16-byte loads and stores in a grid-stride loop"}, applies, run)};
}

}  // namespace tierdnn::tier2
