/// @file
/// The CTC loss. A frame depends on the one before, so the recursions have only a thread for each sequence. The softmax
/// has a thread for each frame, and the gradient one for each element.
///
/// Logarithms are doubles. They reach some thousands, where a float would keep only three or four decimal places.
#include "api/contract/problems/ctc.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

constexpr double log_zero = -std::numeric_limits<double>::infinity();
constexpr double undefined_loss = std::numeric_limits<double>::quiet_NaN();

/// What the three kernels pass on. Frame t of sequence n is number t * N + n.
struct CtcTables {
  CtcSequence* targets;
  double* log_likelihoods;
  double *shifts, *log_sums;  ///< The softmax of each frame.
  double *alpha, *beta;       ///< `pitch` states for each frame.
  int pitch;
};

__device__ double log_add(double a, double b) {
  if (a == log_zero) return b;
  return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

template <class T>
__device__ double log_probability(const CtcLoss& p, const FlatView<T>& x, const CtcTables& tables, std::int64_t frame,
                                  int c) {
  const double input = widen(x[frame * p.C() + c]);
  return p.softmax ? input - tables.shifts[frame] - tables.log_sums[frame] : log(input);
}

template <class T>
__global__ void ctc_softmax_kernel(CtcLoss p, FlatView<T> x, CtcTables tables) {
  const std::int64_t frames = std::int64_t{p.T()} * p.N();
  for (std::int64_t frame = blockIdx.x * blockDim.x + threadIdx.x; frame < frames; frame += gridDim.x * blockDim.x) {
    double shift = lowest<double>, sum = 0;
    for (int c = 0; c < p.C(); ++c) shift = fmax(shift, double{widen(x[frame * p.C() + c])});
    for (int c = 0; c < p.C(); ++c) sum += exp(widen(x[frame * p.C() + c]) - shift);
    tables.shifts[frame] = shift;
    tables.log_sums[frame] = sum == 0 ? 0 : log(sum);
  }
}

// [recursions]
template <class T>
__global__ void ctc_recursions_kernel(CtcLoss p, FlatView<T> x, CtcTables tables) {
  for (std::int64_t n = blockIdx.x * blockDim.x + threadIdx.x; n < p.N(); n += gridDim.x * blockDim.x) {
    const CtcSequence target = tables.targets[n] = sequence_of(p, static_cast<int>(n));
    const int S = target.states();
    const auto frame = [&](std::int64_t t) { return t * p.N() + n; };
    const auto alpha = [&](int t, int s) -> double& { return tables.alpha[frame(t) * tables.pitch + s]; };
    const auto beta = [&](int t, int s) -> double& { return tables.beta[frame(t) * tables.pitch + s]; };
    const auto log_p = [&](int t, int s) { return log_probability(p, x, tables, frame(t), target.class_of(s)); };

    for (int s = 0; s < S; ++s) alpha(0, s) = s < 2 ? 0 : log_zero;
    for (int t = 0; t < target.frames; ++t) {
      for (int s = 0; s < S; ++s) {
        double sum = alpha(t, s) + log_p(t, s);
        if (s >= 1) sum = log_add(sum, alpha(t, s - 1) + log_p(t, s - 1));
        if (target.can_skip_to(s)) sum = log_add(sum, alpha(t, s - 2) + log_p(t, s - 2));
        alpha(t + 1, s) = sum;
      }
    }
    tables.log_likelihoods[n] = target.is_valid ? alpha(target.frames, S - 1) : undefined_loss;
    static_cast<Accumulator<T>*>(p.costs.data)[n] = p.cost_of(tables.log_likelihoods[n]);
    if (!p.has_gradient() || target.frames == 0) continue;

    for (int s = 0; s < S; ++s) beta(target.frames - 1, s) = s >= S - 2 ? 0 : log_zero;
    for (int t = target.frames - 1; t > 0; --t) {
      for (int s = 0; s < S; ++s) {
        double sum = log_p(t, s) + beta(t, s);
        if (s + 1 < S) sum = log_add(sum, log_p(t, s + 1) + beta(t, s + 1));
        if (target.can_skip_to(s + 2)) sum = log_add(sum, log_p(t, s + 2) + beta(t, s + 2));
        beta(t - 1, s) = sum;
      }
    }
  }
}
// [recursions]

/// An element gathers from the states of its class, so it has one writer.
template <class T>
__global__ void ctc_gradient_kernel(CtcLoss p, FlatView<T> x, CtcTables tables, FlatView<T> dx) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < p.x.elements(); i += gridDim.x * blockDim.x) {
    const std::int64_t frame = i / p.C(), t = frame / p.N(), n = frame % p.N();
    const auto c = static_cast<int>(i % p.C());
    const CtcSequence target = tables.targets[n];
    const double log_likelihood = tables.log_likelihoods[n];

    double gradient = t < target.frames && isnan(log_likelihood) ? undefined_loss : 0;
    if (t < target.frames && isfinite(log_likelihood)) {
      const double log_p = p.softmax ? log_probability(p, x, tables, frame, c) : 0;
      if (p.softmax) gradient = exp(log_p);
      for (int s = 0; s < target.states(); ++s) {
        const std::int64_t at = frame * tables.pitch + s;
        if (target.class_of(s) == c) gradient -= exp(tables.alpha[at] + log_p + tables.beta[at] - log_likelihood);
      }
    }
    dx[i] = narrow<T>(gradient);
  }
}

void schedule(const CtcLoss& p, Schedule& steps) {
  const std::int64_t frames = std::int64_t{p.T()} * p.N();
  const int pitch = 2 * p.longest + 1;
  const CtcTables tables{steps.take<CtcSequence>(p.N()),
                         steps.take<double>(p.N()),
                         steps.take<double>(frames),
                         steps.take<double>(frames),
                         steps.take<double>((frames + p.N()) * pitch),
                         steps.take<double>(p.has_gradient() ? frames * pitch : 0),
                         pitch};
  simt::Stream stream = steps.context.stream;
  steps.add(Schedule::no_estimate, [&] {
    with_type(p.x.type, [&]<class T>() {
      if (p.softmax) ctc_softmax_kernel<T><<<blocks_for(frames), block_threads, 0, stream>>>(p, p.x, tables);
      ctc_recursions_kernel<T><<<blocks_for(p.N()), block_threads, 0, stream>>>(p, p.x, tables);
      if (p.has_gradient())
        ctc_gradient_kernel<T><<<blocks_for(p.x.elements()), block_threads, 0, stream>>>(p, p.x, tables, p.dx);
    });
  });
}

}  // namespace

Rungs ctc_rungs() {
  return {make_rung<CtcLoss>({"naive", "the definition's outer loops, handed to threads"}, always, schedule)};
}

}  // namespace tierdnn::tier1
