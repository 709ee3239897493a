/// @file
/// Batch normalisation's inference, as a vectorised elementwise kernel: the rung `vectors`. Builds on tier 1.
///
/// @par Bottleneck
/// For each element, a tier 1 thread finds its channel by division, loads four parameters and takes a square root.
/// @par Idea
/// A block works out its channels' factors once. Each thread stays with the same channels for many 16-byte vectors,
/// and keeps their factors in registers. An element then costs a subtraction and a multiply-add.
/// @par Applies when
/// A channel lies along one or two merged axes. Where a stride or a pointer rules vectors out, they hold one element.
/// @par Numerics and ceiling
/// The mean is subtracted first, since folding it into the bias would cancel. Each byte crosses the bus once.
#include "tier2_optimized_cuda/batch_norm/channels.hpp"
#include "tier2_optimized_cuda/common/row_thread.cuh"

namespace tierdnn::tier2 {
namespace {

constexpr int in_x = 0, in_y = 1;

struct Parameters {
  const float *scale, *bias, *mean, *variance;
  float epsilon;
};

// [kernel]
struct alignas(16) Factors {
  float mean, gain, bias;
};

/// A row of the layout is a channel. A vector is `Width` elements of `Rows` channels: 1 in NCHW, and `Width` in NHWC.
template <class T, int Width, int Rows>
__global__ void __launch_bounds__(tuning::resident_threads(Rows, 1), 1)
    batch_norm_inference_kernel(Parameters given, const __grid_constant__ RowLayout<> layout, const T* x, T* y,
                                VectorBlend blend) {
  constexpr int batch = tuning::steps_in_flight(Width, Rows, 1, 1);
  const RowThread<Width, Rows> me(layout);
  auto* of_block = simt::dynamic_shared<Factors>();
  simt::wait_for_previous_kernel();

  if (me.block.thread < me.block.rows) {
    const int c = me.block.origin(layout, me.block.thread)[RowProblem::per_row];
    const float inverse_std = 1 / sqrtf(given.variance[c] + given.epsilon);
    of_block[me.block.thread] = {given.mean[c], given.scale[c] * inverse_std, given.bias[c]};
  }
  __syncthreads();  // Every channel's factors are there.
  Factors channels[Rows];
  for (int r = 0; r < Rows; ++r) channels[r] = of_block[me.row + r];

  for (int first = 0; first < layout.steps; first += batch) {
    Vector<T, Width> loaded[batch]{};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (me.has(first + i)) loaded[i] = Vector<T, Width>::load(x + me.offsets(first + i)[in_x]);
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (!me.has(first + i)) continue;
      Floats<Width> values = loaded[i].unpack();
#pragma unroll
      for (int e = 0; e < Width; ++e) {
        const Factors& channel = channels[e % Rows];
        values[e] = (values[e] - channel.mean) * channel.gain + channel.bias;
      }
      blend.store(y + me.offsets(first + i)[in_y], values);
    }
  }
}
// [kernel]

RowProblem channels_of(const BatchNormInference& p) {
  constexpr RowWork work{
      .inputs = 1, .reduced_inputs = 0, .outputs = 1, .state_bytes = 0, .statistics_bytes = sizeof(Factors)};
  return {work, {p.x, p.y}, channel_axes(p), p.scale};
}

Support applies(const BatchNormInference& p, const Context&) { return channels_of(p).support; }

void run(const BatchNormInference& p, const Context& context) {
  const RowProblem channels = channels_of(p);
  const RowPlan plan(channels, RowStrategy::elementwise, context.device);
  const Parameters given{floats_of(p.scale), floats_of(p.bias), floats_of(p.mean), floats_of(p.variance),
                         static_cast<float>(p.epsilon)};
  with_vector_shape(plan, [&]<class T, int Width, int Rows>() {
    launch_rows(plan, context.stream, batch_norm_inference_kernel<T, Width, Rows>, given, RowLayout<>(channels, plan),
                static_cast<const T*>(p.x.data), static_cast<T*>(p.y.data), VectorBlend(p.blend));
  });
}

}  // namespace

Rungs batch_norm_inference_rungs() {
  return {make_rung<BatchNormInference>(info_of(RowStrategy::elementwise), applies, run)};
}

}  // namespace tierdnn::tier2
