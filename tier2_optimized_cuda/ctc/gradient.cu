/// @file
/// The gradient, once both recursions are done: again for every frame at once.
#include <functional>

#include "tier2_optimized_cuda/common/dispatch.cuh"
#include "tier2_optimized_cuda/common/warp_reduce.cuh"
#include "tier2_optimized_cuda/ctc/lattice.cuh"

namespace tierdnn::tier2 {
namespace {

// [kernel]
/// A warp has a frame. Several states may have one class, and atomic additions would come in no fixed order. So the
/// lane that has a class's first occurrence follows the links to the others.
template <class T>
__global__ void __launch_bounds__(frames_per_block* simt::warp_size)
    ctc_gradient_kernel(CtcFrames<const T> x, CtcFrames<T> dx, int C, bool has_logits,
                        const __grid_constant__ CtcLattice lattice) {
  const int frame = blockIdx.x * frames_per_block + threadIdx.y, lane = threadIdx.x;
  const int t = frame / lattice.N, n = frame % lattice.N;
  simt::wait_for_previous_kernel();
  if (t >= lattice.T) return;
  const CtcSequence target = lattice.targets[n];
  const Probability likelihood = lattice.likelihoods[n];

  // First every class gets the gradient that it has if it is not in the target.
  const bool has_paths = t < target.frames && likelihood.fraction > 0;
  if (has_paths && has_logits) {
    const FrameSoftmax row = lattice.softmaxes[frame];
    for (int first = lane; first < C; first += classes_in_flight * simt::warp_size) {
      float logits[classes_in_flight];
#pragma unroll
      for (int i = 0, c = first; i < classes_in_flight; ++i, c += simt::warp_size) {
        logits[i] = c < C ? widen(x(t, n, c)) : 0;
      }
#pragma unroll
      for (int i = 0, c = first; i < classes_in_flight; ++i, c += simt::warp_size) {
        if (c < C) dx(t, n, c) = simt::approximate_exp2(row.log2_probability(logits[i]));
      }
    }
  } else {
    const float fill = t < target.frames && isnan(likelihood.fraction) ? NAN : 0;
    for (int c = lane; c < C; c += simt::warp_size) dx(t, n, c) = fill;
  }
  if (!has_paths) return;

  // A state's share of the likelihood. For probabilities, that is over this frame's own factor.
  const float* emissions = lattice.emissions_at(n, t);
  const Probability *alpha = lattice.arrivals_at(n, 0, t), *beta = lattice.arrivals_at(n, 1, target.frames - 1 - t);
  const float inverse = 1 / likelihood.fraction;
  const auto share = [&](int s, float log2_p) {
    const Probability both = alpha[s] * beta[target.states() - 1 - s];
    const float exponent = both.exponent - likelihood.exponent + (has_logits ? log2_p : 0);
    const float value = both.fraction * inverse * simt::approximate_exp2(exponent);
    return has_logits ? fmin(value, 1.0F) : value;  // Past 2^24 the exponents round, which must not give infinity.
  };
  const auto gradient = [&](float log2_p, float shares) {
    return (has_logits ? simt::approximate_exp2(log2_p) : 0) - shares;
  };

  float* of_label = simt::dynamic_shared<float>() + threadIdx.y * lattice.longest;
  float of_blanks = 0;
  for (int j = lane; j <= target.length; j += simt::warp_size) {
    of_blanks += share(2 * j, emissions[0]);
    if (j < target.length) of_label[j] = share(2 * j + 1, emissions[j + 1]);
  }
  of_blanks = warp_reduce(of_blanks, std::plus{});
  __syncwarp();  // The shares are there, and the stores below come after those above.

  if (lane == 0) dx(t, n, target.blank) = gradient(emissions[0], of_blanks);
  const LabelLink* links = lattice.links + std::int64_t{n} * lattice.longest;
  for (int j = lane; j < target.length; j += simt::warp_size) {
    if (!links[j].is_first) continue;
    float shares = 0;
    for (int k = j; k < target.length; k = links[k].next) shares += of_label[k];
    dx(t, n, target.labels[j]) = gradient(emissions[j + 1], shares);
  }
}
// [kernel]

}  // namespace

void scatter_gradient(const CtcLoss& p, const CtcLattice& lattice, simt::Stream stream) {
  if (!p.has_gradient()) return;
  with_small_type(p.x.type, [&]<class T>() {
    simt::launch_dependent(ctc_gradient_kernel<T>, simt::divide_up(p.T() * p.N(), frames_per_block),
                           dim3(simt::warp_size, frames_per_block), sizeof(float) * frames_per_block * p.longest,
                           stream, CtcFrames<const T>(p.x), CtcFrames<T>(p.dx), p.C(), p.softmax, lattice);
  });
}

}  // namespace tierdnn::tier2
