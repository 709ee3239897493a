/// @file
/// Batch normalisation's training pass in any type and layout, as operations for the kernels in reduction/general/.
/// A channel is a row. block_per_channel.cu shows the same arithmetic in a kernel of its own.
#include "device_math/activation.cuh"
#include "tier2_optimized_cuda/batch_norm/channels.hpp"
#include "tier2_optimized_cuda/common/welford.cuh"
#include "tier2_optimized_cuda/reduction/general/cached_rows.cuh"
#include "tier2_optimized_cuda/reduction/general/two_pass.cuh"

namespace tierdnn::tier2 {
namespace {

// [operation]
/// From x to y.
struct Normalise {
  static constexpr int inputs = 1, reduced_inputs = 1, outputs = 1, max_axes = 2;
  using State = Welford;
  struct alignas(16) Statistics {
    float mean, gain, bias;
  };

  __device__ State identity(RowId) const { return {}; }
  __device__ void reduce(State& state, const auto& in, RunPosition position) const { state.add(in[0], position.seen); }
  __device__ State combine(const State& a, const State& b) const { return a.combined_with(b); }

  __device__ Statistics finalize(State state, RowId row, bool records) const {
    const int c = row.offset;
    const float mean = state.pivot + state.mean, inverse_std = state.squares.inverse_root(state.count, epsilon);
    const float gain = scale[c] * inverse_std, lost_in_rounding = (state.pivot - mean) + state.mean;
    const Statistics channel{mean, gain, bias[c] - gain * lost_in_rounding};

    if (records && running_mean) {
      update.store(running_mean[c], mean);
      update.store(running_variance[c], state.count > 1 ? state.squares.over(state.count - 1) : 0);
    }
    if (records && saved_mean) {
      saved_mean[c] = mean;
      saved_inverse_std[c] = inverse_std;
    }
    return channel;
  }

  __device__ Floats<1> apply(const Statistics& channel, Floats<1> x) const {
    return {(x[0] - channel.mean) * channel.gain + channel.bias};
  }

  float epsilon;
  const float *scale, *bias;
  float *saved_mean, *saved_inverse_std;   ///< Both may be null,
  float *running_mean, *running_variance;  ///< and so may these.
  Blend update;
};
// [operation]

// [fused]
/// From x and z to y and the activation's input.
struct NormaliseFused : Normalise {
  static constexpr int inputs = 2, outputs = 2;

  __device__ Floats<2> apply(const Statistics& channel, Floats<2> in) const {
    const float before = Normalise::apply(channel, {in[0]})[0] + in[1];
    const auto activate = [&](cudnnActivationMode_t mode) {
      return math::activate({mode, f.propagate_nan, f.coef}, before);
    };
    return {with_constant<CUDNN_ACTIVATION_RELU>(f.mode, activate), before};
  }

  Activation f;
};
// [fused]

struct Operations {
  static auto visit(const BatchNormTraining& p, const auto& body) {
    const Normalise plain{static_cast<float>(p.epsilon),
                          floats_of(p.scale),
                          floats_of(p.bias),
                          floats_of(p.saved_mean),
                          floats_of(p.saved_inverse_std),
                          floats_of(p.running_mean),
                          floats_of(p.running_variance),
                          {p.factor, 1 - p.factor}};
    if (!p.fusion.activates() && !p.z.data) {
      return body(RowReduction<Normalise>(plain, {p.x, p.y}, channel_axes(p), p.blend, p.scale));
    }
    RowReduction<NormaliseFused> fused({plain, p.fusion.f}, {p.x, p.z, p.y, p.fusion.before}, channel_axes(p), p.blend,
                                       p.scale);
    fused.operands.blends[1] = {};
    return body(fused);
  }
};

}  // namespace

void find_statistics(const BatchNormProblem& p, float* mean, float* inverse_std, const Context& context) {
  // Nothing is normalised, so any parameters will do for a bias.
  const Normalise op{static_cast<float>(p.epsilon), floats_of(p.scale), floats_of(p.scale), mean, inverse_std};
  const RowReduction<Normalise> reduction(op, {p.x}, channel_axes(p), {}, p.scale);
  TwoPass::launch<Normalise, /*Writes=*/false>(reduction, TwoPass::plan(reduction, context.device), context.stream);
}

Rungs batch_norm_forward_rungs() {
  return {row_rung<BatchNormTraining, Operations, CachedRows>(),
          row_rung<BatchNormTraining, Operations, UncachedRows>(), row_rung<BatchNormTraining, Operations, TwoPass>()};
}

}  // namespace tierdnn::tier2
