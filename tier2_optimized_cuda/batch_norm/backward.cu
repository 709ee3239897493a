/// @file
/// Batch normalisation's backward pass, as operations for the team kernel. Its file makes the argument.
#include "device_math/activation.cuh"
#include "tier2_optimized_cuda/batch_norm/forward.hpp"
#include "tier2_optimized_cuda/common/teams.cuh"

namespace tierdnn::tier2 {
namespace {

/// From x and dy to dx.
struct Gradient {
  static constexpr int inputs = 2, summed_inputs = 2, outputs = 1, term_rank = 2;
  struct State {
    float mean;
    float sum, weighted;  ///< The sums of dy, and of dy (x - mean).
  };
  struct Summary {
    float mean, gain, shift, slope;
  };

  __device__ State start(Group group) const { return {mean[group.offset], 0, 0}; }
  __device__ State merge(State a, State b) const { return {a.mean, a.sum + b.sum, a.weighted + b.weighted}; }

  // [backward]
  __device__ void add(State& state, const auto& in, Place) const {
    for (std::size_t i = 0; i < in[0].size(); ++i) {
      state.sum += in[1][i];
      state.weighted += in[1][i] * (in[0][i] - state.mean);
    }
  }

  __device__ Summary finish(State state, Group group, bool records) const {
    const int c = group.offset;
    const float scale_gradient = state.weighted * inverse_std[c];
    const Summary summary{state.mean, scale[c] * inverse_std[c], state.sum / count,
                          scale_gradient * inverse_std[c] / count};
    if (records) {
      parameter_blend.store(dbias[c], state.sum);
      parameter_blend.store(dscale[c], scale_gradient);
    }
    return summary;
  }

  __device__ Floats<1> apply(const Summary& channel, Floats<2> in) const {
    return {channel.gain * (in[1] - channel.shift - (in[0] - channel.mean) * channel.slope)};
  }
  // [backward]

  const float *scale, *mean, *inverse_std;
  float *dscale, *dbias;
  Blend parameter_blend;
  float count;
};

/// From x, dy, y and the activation's input to dx and dz.
struct GradientFused : Gradient {
  static constexpr int inputs = 4, summed_inputs = 4, outputs = 2;

  __device__ float through_activation(float dy, float y, float before) const {
    return with_constant<CUDNN_ACTIVATION_RELU>(f.mode, [&](cudnnActivationMode_t mode) {
      return math::activation_gradient({mode, f.propagate_nan, f.coef}, has_before ? before : y, y, dy);
    });
  }

  __device__ void add(State& state, const auto& in, Place place) const {
    const auto gradient = [&](float dy, float y, float before) { return through_activation(dy, y, before); };
    Gradient::add(state, std::array{in[0], each_element(gradient, in[1], in[2], in[3])}, place);
  }

  __device__ Floats<2> apply(const Summary& channel, Floats<4> in) const {
    const float gradient = through_activation(in[1], in[2], in[3]);
    return {Gradient::apply(channel, {in[0], gradient})[0], gradient};
  }

  Activation f;
  bool has_before;
};

struct Jobs {
  static auto with_job(const BatchNormBackward& p, const auto& body) {
    const auto floats = [](const Tensor& tensor) { return static_cast<float*>(tensor.data); };
    const Gradient plain{floats(p.scale),
                         floats(p.saved_mean),
                         floats(p.saved_inverse_std),
                         floats(p.dscale),
                         floats(p.dbias),
                         p.parameter_blend,
                         static_cast<float>(p.planes.N * p.planes.S)};
    if (!p.fusion.activates() && !p.dz.data) {
      return body(TeamJob(plain, {p.x, p.dy, p.dx}, channel_axes(p), p.blend, p.scale));
    }
    const GradientFused fused{plain, p.fusion.f, p.fusion.before.data != nullptr};
    return body(TeamJob(fused, {p.x, p.dy, p.y, p.fusion.before, p.dx, p.dz}, channel_axes(p), p.blend, p.scale));
  }
};

/// Statistics that the caller did not save are found again, and wait in scratch memory.
template <Strategy strategy>
Rung rung() {
  Rung rung = team_rung<BatchNormBackward, Jobs, strategy>();
  rung.schedule = [gradients = rung.schedule](const void* given, Schedule& schedule) {
    BatchNormBackward p = *static_cast<const BatchNormBackward*>(given);
    const Context& context = schedule.context;
    Schedule dry_run(context, Schedule::Purpose::find_cost);
    gradients(&p, dry_run);
    schedule.add(dry_run.cost, [&] {
      const std::size_t bytes = p.saved_mean.data ? 0 : p.scale.span_bytes();
      const simt::Scratch statistics(context.stream, 2 * bytes);
      if (!p.saved_mean.data) {
        p.saved_mean.data = statistics.data();
        p.saved_inverse_std.data = statistics.data<std::byte>() + bytes;
        find_statistics(p, p.saved_mean, p.saved_inverse_std, context);
      }
      Jobs::with_job(p, [&](const auto& job) { job.run(strategy, context); });
    });
  };
  return rung;
}

}  // namespace

Rungs batch_norm_backward_rungs() {
  return {rung<Strategy::on_chip>(), rung<Strategy::team>(), rung<Strategy::split>()};
}

}  // namespace tierdnn::tier2
