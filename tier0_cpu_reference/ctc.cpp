/// @file
/// The CTC loss, by the forward-backward recursions. Every probability is held as its logarithm.
#include "api/contract/problems/ctc.hpp"

#include <cmath>
#include <vector>

#include "tier0_cpu_reference/reference.hpp"

namespace tierdnn::tier0 {
namespace {

/// A row for each frame.
using LogTable = std::vector<std::vector<double>>;

constexpr double log_zero = -std::numeric_limits<double>::infinity();

// [log_add]
/// log(exp(a) + exp(b)).
double log_add(double a, double b) {
  if (a == log_zero) return b;  // -inf minus -inf would be NaN.
  return std::fmax(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}
// [log_add]

/// The probability of each class, in each of sequence n's frames.
template <class T>
LogTable log_probabilities(const CtcLoss& p, int n, int frames) {
  const FlatView<const T> x = p.x;
  LogTable log_p(frames, std::vector<double>(p.C()));
  for (int t = 0; t < frames; ++t) {
    const auto input = [&](int c) -> double { return x[(std::int64_t{t} * p.N() + n) * p.C() + c]; };
    double shift = lowest<double>, sum = 0;
    for (int c = 0; c < p.C(); ++c) shift = std::fmax(shift, input(c));
    for (int c = 0; c < p.C(); ++c) sum += std::exp(input(c) - shift);
    if (sum == 0) sum = 1;  // Logits that are all -inf give probabilities of 0, as in softmax.
    for (int c = 0; c < p.C(); ++c) log_p[t][c] = p.softmax ? input(c) - shift - std::log(sum) : std::log(input(c));
  }
  return log_p;
}

// [alpha]
/// alpha[t][s] is the probability that the frames before t lead to state s. It has a row past the last frame.
LogTable ctc_alpha(const CtcSequence& target, const LogTable& log_p) {
  const int S = target.states();
  LogTable alpha(target.frames + 1, std::vector(S, log_zero));
  alpha[0][0] = alpha[0][std::min(1, S - 1)] = 0;  // A path starts at the first blank or at the first label.
  for (int t = 0; t < target.frames; ++t) {
    const auto from = [&](int s) { return alpha[t][s] + log_p[t][target.class_of(s)]; };
    for (int s = 0; s < S; ++s) {
      double sum = from(s);
      if (s >= 1) sum = log_add(sum, from(s - 1));
      if (target.can_skip_to(s)) sum = log_add(sum, from(s - 2));
      alpha[t + 1][s] = sum;
    }
  }
  return alpha;
}
// [alpha]

/// beta[t][s] is the probability that the frames after t lead from state s to the end.
LogTable ctc_beta(const CtcSequence& target, const LogTable& log_p) {
  const int S = target.states();
  LogTable beta(target.frames, std::vector(S, log_zero));
  if (target.frames > 0) beta.back()[S - 1] = beta.back()[std::max(S - 2, 0)] = 0;
  for (int t = target.frames - 1; t > 0; --t) {
    const auto through = [&](int s) { return log_p[t][target.class_of(s)] + beta[t][s]; };
    for (int s = 0; s < S; ++s) {
      double sum = through(s);
      if (s + 1 < S) sum = log_add(sum, through(s + 1));
      if (target.can_skip_to(s + 2)) sum = log_add(sum, through(s + 2));
      beta[t - 1][s] = sum;
    }
  }
  return beta;
}

// [loss]
template <class T>
void ctc_loss(const CtcLoss& p, int n) {
  const CtcSequence target = sequence_of(p, n);
  const LogTable log_p = log_probabilities<T>(p, n, target.frames), alpha = ctc_alpha(target, log_p);
  // A path that ends well could step to the last blank next, and no other could.
  const double log_likelihood = target.is_valid ? alpha.back().back() : NAN;
  FlatView<Accumulator<T>>(p.costs)[n] = p.cost_of(log_likelihood);
  if (!p.has_gradient()) return;

  const LogTable beta = ctc_beta(target, log_p);
  const FlatView<T> dx = p.dx;
  for (int t = 0; t < p.T(); ++t) {
    std::vector<double> gradient(p.C(), t < target.frames && std::isnan(log_likelihood) ? NAN : 0);
    if (t < target.frames && std::isfinite(log_likelihood)) {
      for (int c = 0; c < p.C() && p.softmax; ++c) gradient[c] = std::exp(log_p[t][c]);
      for (int s = 0; s < target.states(); ++s) {
        const int c = target.class_of(s);
        gradient[c] -= std::exp(alpha[t][s] + (p.softmax ? log_p[t][c] : 0) + beta[t][s] - log_likelihood);
      }
    }
    for (int c = 0; c < p.C(); ++c) dx[(std::int64_t{t} * p.N() + n) * p.C() + c] = narrow<T>(gradient[c]);
  }
}
// [loss]

void run(const CtcLoss& p, const Context&) {
  with_type(p.x.type, [&]<class T>() { in_parallel(1, p.N(), [&](int, int n) { ctc_loss<T>(p, n); }); });
}

}  // namespace

Rungs ctc_rungs() { return {reference<CtcLoss>(run)}; }

}  // namespace tierdnn::tier0
