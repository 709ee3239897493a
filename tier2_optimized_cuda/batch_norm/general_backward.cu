/// @file
/// Batch normalisation's backward pass, as operations for the kernels in reduction/general/. A channel is a row.
#include "device_math/activation.cuh"
#include "tier2_optimized_cuda/batch_norm/channels.hpp"
#include "tier2_optimized_cuda/reduction/general/cached_rows.cuh"
#include "tier2_optimized_cuda/reduction/general/two_pass.cuh"

namespace tierdnn::tier2 {
namespace {

/// From x and dy to dx.
struct Gradient {
  static constexpr int inputs = 2, reduced_inputs = 2, outputs = 1, max_axes = 2;
  struct State {
    float mean;
    float sum, weighted;  ///< The sums of dy, and of dy (x - mean).
  };
  struct Statistics {
    float mean, gain, shift, slope;
  };

  __device__ State identity(RowId row) const { return {mean[row.offset], 0, 0}; }
  __device__ State combine(State a, State b) const { return {a.mean, a.sum + b.sum, a.weighted + b.weighted}; }

  // [backward]
  __device__ void reduce(State& state, const auto& in, RunPosition) const {
    for (std::size_t i = 0; i < in[0].size(); ++i) {
      state.sum += in[1][i];
      state.weighted += in[1][i] * (in[0][i] - state.mean);
    }
  }

  __device__ Statistics finalize(State state, RowId row, bool records) const {
    const int c = row.offset;
    const float scale_gradient = state.weighted * inverse_std[c];
    const Statistics channel{state.mean, scale[c] * inverse_std[c], state.sum / count,
                             scale_gradient * inverse_std[c] / count};
    if (records) {
      parameter_blend.store(dbias[c], state.sum);
      parameter_blend.store(dscale[c], scale_gradient);
    }
    return channel;
  }

  __device__ Floats<1> apply(const Statistics& channel, Floats<2> in) const {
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
  static constexpr int inputs = 4, reduced_inputs = 4, outputs = 2;

  __device__ float through_activation(float dy, float y, float before) const {
    return with_constant<CUDNN_ACTIVATION_RELU>(f.mode, [&](cudnnActivationMode_t mode) {
      return math::activation_gradient({mode, f.propagate_nan, f.coef}, has_before ? before : y, y, dy);
    });
  }

  __device__ void reduce(State& state, const auto& in, RunPosition position) const {
    const auto gradient = [&](float dy, float y, float before) { return through_activation(dy, y, before); };
    Gradient::reduce(state, std::array{in[0], each_element(gradient, in[1], in[2], in[3])}, position);
  }

  __device__ Floats<2> apply(const Statistics& channel, Floats<4> in) const {
    const float gradient = through_activation(in[1], in[2], in[3]);
    return {Gradient::apply(channel, {in[0], gradient})[0], gradient};
  }

  Activation f;
  bool has_before;
};

struct Operations {
  static auto visit(const BatchNormBackward& p, const auto& body) {
    const Gradient plain{floats_of(p.scale),
                         floats_of(p.saved_mean),
                         floats_of(p.saved_inverse_std),
                         floats_of(p.dscale),
                         floats_of(p.dbias),
                         p.parameter_blend,
                         static_cast<float>(p.planes.N * p.planes.S)};
    if (!p.fusion.activates() && !p.dz.data) {
      return body(RowReduction<Gradient>(plain, {p.x, p.dy, p.dx}, channel_axes(p), p.blend, p.scale));
    }
    const GradientFused fused{plain, p.fusion.f, p.fusion.before.data != nullptr};
    return body(RowReduction<GradientFused>(fused, {p.x, p.dy, p.y, p.fusion.before, p.dx, p.dz}, channel_axes(p),
                                            p.blend, p.scale));
  }
};

/// Statistics that the caller did not save are found again, and wait in scratch memory.
template <class Kernel>
void schedule(const BatchNormBackward& p, Schedule& steps) {
  const Context& context = steps.context;
  Operations::visit(p, [&](auto reduction) {
    const RowPlan plan = Kernel::plan(reduction, context.device);
    steps.add(plan.microseconds, [&] {
      const std::size_t bytes = p.saved_mean.data ? 0 : p.scale.span_bytes();
      const simt::Scratch scratch(context.stream, 2 * bytes);
      if (!p.saved_mean.data) {
        auto* mean = scratch.data<float>();
        float* inverse_std = mean + bytes / sizeof(float);
        find_statistics(p, mean, inverse_std, context);
        reduction.op.mean = mean;
        reduction.op.inverse_std = inverse_std;
      }
      Kernel::launch(reduction, plan, context.stream);
    });
  });
}

template <class Kernel>
Rung rung() {
  return make_rung<BatchNormBackward>(Kernel::info, row_rung_applies<BatchNormBackward, Operations, Kernel>,
                                      schedule<Kernel>);
}

}  // namespace

Rungs batch_norm_backward_rungs() { return {rung<CachedRows>(), rung<UncachedRows>(), rung<TwoPass>()}; }

}  // namespace tierdnn::tier2
