/// @file
/// Batch normalisation's forward passes, as operations for the team kernel. Its file makes the argument.
///
/// Tier 1 reads a channel for its mean, and again for the distances from that. The sums of x and x^2 would take one
/// pass, but their difference cancels. Welford's update takes one pass and does not, and Chan's formula merges two
/// of its states.
#include "device_math/activation.cuh"
#include "simt/approximate.cuh"
#include "tier2_optimized_cuda/batch_norm/forward.hpp"
#include "tier2_optimized_cuda/common/teams.cuh"

namespace tierdnn::tier2 {
namespace {

// [squares]
/// A sum of squares, which would overflow a float long before the numbers themselves do. So it is also kept for
/// numbers that are scaled down, as in Blue's algorithm for norms.
struct Squares {
  static constexpr float shrink = 0x1p-82F;

  __device__ void add(float a, float b, float count = 1) {
    plain += a * b * count;
    shrunk += (a * shrink) * (b * (shrink * count));
  }
  __device__ Squares operator+(Squares other) const { return {plain + other.plain, shrunk + other.shrunk}; }

  /// 1 / sqrt(the sum / count + epsilon)
  __device__ float inverse_root(float count, float epsilon) const {
    return isinf(plain) ? shrink / sqrt(shrunk / count) : 1 / sqrt(plain / count + epsilon);
  }
  __device__ float over(float count) const { return isinf(plain) ? shrunk / count / shrink / shrink : plain / count; }

  float plain, shrunk;
};
// [squares]

// [welford]
struct Moments {
  /// Takes the `seen`-th run of values. All runs are equally long.
  template <std::size_t Run>
  __device__ void add(const std::array<float, Run>& values, int seen) {
    if (seen == 1) pivot = values[0];
    float run_mean = values[0] - pivot;
    for (std::size_t i = 1; i < Run; ++i) run_mean += values[i] - pivot;
    run_mean /= Run;
    if constexpr (Run > 1) {
      for (const float x : values) squares.add(x - pivot - run_mean, x - pivot - run_mean);
    }
    const float distance = run_mean - mean, share = simt::approximate_reciprocal(seen);
    mean += distance * share;
    squares.add(distance, distance * (1 - share), Run);
    count = seen * Run;
  }

  /// This one may be empty only if the other is.
  __device__ Moments merged_with(const Moments& other) const {
    const float distance = (other.pivot - pivot) + (other.mean - mean), total = count + other.count;
    const float step = distance * (other.count * simt::approximate_reciprocal(fmax(total, 1.0F)));
    Moments both{total, pivot, mean + step, squares + other.squares};
    both.squares.add(distance, step, count);
    return both;
  }

  float count;
  float pivot, mean;  ///< The mean is kept as a distance from the first value, so an offset costs it no digits.
  Squares squares;    ///< Of the distances from the mean.
};
// [welford]

/// Each is indexed by a group, and all but the first two may be null.
struct Parameters {
  const float *scale, *bias;
  const float *given_mean, *given_variance;
  float *running_mean, *running_variance, *saved_mean, *saved_inverse_std;
};

struct Normalise {
  static constexpr int inputs = 1, summed_inputs = 1, outputs = 1, term_rank = 2;
  using State = Moments;
  struct alignas(16) Summary {
    float mean, gain, bias;
  };

  __device__ State start(Group) const { return {}; }
  __device__ void add(State& state, const auto& in, Place place) const { state.add(in[0], place.seen); }
  __device__ State merge(const State& a, const State& b) const { return a.merged_with(b); }

  __device__ Summary finish(State state, Group group, bool records) const {
    const int c = group.offset;
    if (at.given_mean) state = {1, at.given_mean[c], 0, {at.given_variance[c], INFINITY}};
    const float mean = state.pivot + state.mean, inverse_std = state.squares.inverse_root(state.count, epsilon);
    const float gain = at.scale[c] * inverse_std, lost_in_rounding = (state.pivot - mean) + state.mean;
    const Summary summary{mean, gain, at.bias[c] - (at.given_mean ? 0 : gain * lost_in_rounding)};

    if (records && at.running_mean) {
      update.store(at.running_mean[c], mean);
      update.store(at.running_variance[c], state.count > 1 ? state.squares.over(state.count - 1) : 0);
    }
    if (records && at.saved_mean) {
      at.saved_mean[c] = mean;
      at.saved_inverse_std[c] = inverse_std;
    }
    return summary;
  }

  // [apply]
  __device__ Floats<1> apply(const Summary& channel, Floats<1> x) const {
    return {(x[0] - channel.mean) * channel.gain + channel.bias};
  }
  // [apply]

  Parameters at;
  float epsilon;
  Blend update;
};

// [fused]
/// From x and z to y and the activation's input.
struct NormaliseFused : Normalise {
  static constexpr int inputs = 2, outputs = 2;

  __device__ Floats<2> apply(const Summary& channel, Floats<2> in) const {
    const float before = Normalise::apply(channel, {in[0]})[0] + in[1];
    const auto activate = [&](cudnnActivationMode_t mode) {
      return math::activate({mode, f.propagate_nan, f.coef}, before);
    };
    return {with_constant<CUDNN_ACTIVATION_RELU>(f.mode, activate), before};
  }

  Activation f;
};
// [fused]

float* floats(const Tensor& tensor) { return static_cast<float*>(tensor.data); }

TeamJob<Normalise> plain_job(const BatchNormProblem& p, const Parameters& at, const Tensor& y, Blend update = {}) {
  return {{at, static_cast<float>(p.epsilon), update}, {p.x, y}, channel_axes(p), p.blend, p.scale};
}

struct Jobs {
  static auto with_job(const BatchNormInference& p, const auto& body) {
    TeamJob job = plain_job(p, {floats(p.scale), floats(p.bias), floats(p.mean), floats(p.variance)}, p.y);
    job.work.state_bytes = 0;
    return body(job);
  }

  static auto with_job(const BatchNormTraining& p, const auto& body) {
    const Parameters at{floats(p.scale),
                        floats(p.bias),
                        nullptr,
                        nullptr,
                        floats(p.running_mean),
                        floats(p.running_variance),
                        floats(p.saved_mean),
                        floats(p.saved_inverse_std)};
    const TeamJob plain = plain_job(p, at, p.y, {p.factor, 1 - p.factor});
    if (!p.fusion.activates() && !p.z.data) return body(plain);

    TeamJob fused(NormaliseFused{plain.op, p.fusion.f}, {p.x, p.z, p.y, p.fusion.before}, channel_axes(p), p.blend,
                  p.scale);
    fused.blends[1] = {};
    return body(fused);
  }
};

}  // namespace

void find_statistics(const BatchNormProblem& p, const Tensor& mean, const Tensor& inverse_std, const Context& context) {
  Parameters at{.scale = floats(p.scale), .bias = floats(p.scale)};
  at.saved_mean = floats(mean);
  at.saved_inverse_std = floats(inverse_std);
  plain_job(p, at, {}).run(Strategy::split, context);
}

Rungs batch_norm_forward_rungs() {
  Rung inference = team_rung<BatchNormInference, Jobs, Strategy::team>();
  inference.info = {"vectors", "a thread keeps its channels' factors in registers for many 16-byte loads"};
  return join({{inference}, team_ladder<BatchNormTraining, Jobs>()});
}

}  // namespace tierdnn::tier2
