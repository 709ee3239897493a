/// @file
/// Dropout in three launches: draw the mask, count the call, apply the mask.
#include "api/contract/philox.hpp"
#include "tier1_naive_cuda/naive.cuh"

namespace tierdnn::tier1 {
namespace {

// [draw]
/// A thread per byte, since threads that set single bits of one byte would race.
__global__ void draw_mask_kernel(std::int64_t bytes, const DropoutState* state, unsigned threshold,
                                 std::uint8_t* mask) {
  for (std::int64_t byte = blockIdx.x * blockDim.x + threadIdx.x; byte < bytes; byte += gridDim.x * blockDim.x) {
    mask[byte] = math::draw_mask_byte(*state, byte, threshold);
  }
}

/// A launch of its own: inside the first, some threads would still have to read the old count.
__global__ void count_call_kernel(DropoutState* state) { ++state->calls; }
// [draw]

template <class T>
__global__ void apply_mask_kernel(std::int64_t count, const std::uint8_t* mask, Accumulator<T> scale,
                                  FlatView<const T> from, FlatView<T> to) {
  for (std::int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const bool kept = mask[i / 8] >> i % 8 & 1;
    to[i] = narrow<T>(kept ? scale * widen(from[i]) : 0);
  }
}

void apply_mask(const DropoutProblem& p, const Context& context) {
  const std::int64_t count = p.to.elements();
  with_type(p.to.type, [&]<class T>() {
    apply_mask_kernel<T><<<blocks_for(count), block_threads, 0, context.stream>>>(
        count, p.mask(), p.dropout.scale(), p.from.channels_last(), p.to.channels_last());
  });
}

void run(const DropoutForward& p, const Context& context) {
  const std::int64_t bytes = mask_bytes(p.to.elements());
  draw_mask_kernel<<<blocks_for(bytes), block_threads, 0, context.stream>>>(bytes, p.dropout.state(),
                                                                            p.dropout.threshold(), p.mask());
  count_call_kernel<<<1, 1, 0, context.stream>>>(p.dropout.state());
  apply_mask(p, context);
}

void run(const DropoutBackward& p, const Context& context) { apply_mask(p, context); }

}  // namespace

Rungs dropout_rungs() { return {naive<DropoutForward>(run), naive<DropoutBackward>(run)}; }

}  // namespace tierdnn::tier1
