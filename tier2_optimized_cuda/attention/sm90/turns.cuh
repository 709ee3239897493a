/// @file
/// Making a block's consumers take turns at the tensor cores.
#pragma once

#include "simt/hopper.cuh"

namespace tierdnn::tier2::attention::sm90 {

// [turns]
/// Each warpgroup waits at a named barrier of its own, which the one before it opens by arriving there.
template <int Consumers>
struct Turns {
  __device__ explicit Turns(int consumer) : consumer(consumer) {
    if (consumer == Consumers - 1) pass();  // So that the first can start.
  }

  __device__ void wait() const { simt::hopper::wait_at(1 + consumer, 256); }
  __device__ void pass() const { simt::hopper::arrive_at(1 + (consumer + 1) % Consumers, 256); }
  /// The last turn that was passed on is not wanted, but its barrier must not be left half full.
  __device__ void finish() const {
    if (consumer == 0) wait();
  }

  int consumer;
};
// [turns]

}  // namespace tierdnn::tier2::attention::sm90
