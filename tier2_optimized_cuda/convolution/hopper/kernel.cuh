/// @file
/// The Hopper rung's main loop. It is a plain matrix product; a `Job` knows what the tiles are and where sums go.
#pragma once

#include "simt/hopper.cuh"
#include "tier2_optimized_cuda/convolution/hopper/launch.cuh"

namespace tierdnn::tier2::hopper {

using namespace simt::hopper;

/// A block's shared memory: a ring of as many stages as fit.
template <class Job>
struct RingFor {
  static constexpr int rows = Job::shape.rows, columns = Job::shape.columns;
  struct Stage {
    char a[rows][row_bytes], b[columns][row_bytes];
  };
  // Each block gives 1 KiB to the system and 1 KiB to its barriers.
  static constexpr int size = (shared_kib / Job::shape.blocks_per_multiprocessor - 2) * 1024 / sizeof(Stage);

  /// A thread's place in the ring. Barriers tell one lap from the next by parity.
  struct Cursor {
    __device__ void advance() {
      if (++index == size) index = 0, parity ^= 1;
    }
    int index = 0, parity = 0;
  };

  Stage stages[size];
  Barrier full[size], empty[size];
};

/// Blocks stay for the whole kernel and take tile after tile. The last warp produces and the others consume.
template <class Job, int Consumers = Job::shape.consumers()>
__global__ void __launch_bounds__(128 * Consumers + 32, Job::shape.blocks_per_multiprocessor)
    product_kernel(const __grid_constant__ Job job) {
  using Ring = RingFor<Job>;
  Ring& ring = shared_tiles<Ring>();
  typename Ring::Cursor at;
  const int warp = __shfl_sync(simt::all_lanes, threadIdx.x / 32, 0);  // The shuffle tells the compiler it is uniform.
  const int lane = threadIdx.x % 32;

  if (threadIdx.x < Ring::size) ring.full[threadIdx.x].init(1), ring.empty[threadIdx.x].init(4 * Consumers);
  if (threadIdx.x == 32) prefetch(job.a), prefetch(job.b);
  __syncthreads();
  simt::wait_for_previous_kernel();

  // [producer]
  // One thread refills stages as they come free. It runs ahead into the next tile while this one is stored.
  if (warp == 4 * Consumers) {
    if (lane > 0) return;
    for (int tile = blockIdx.x; tile < job.tiles; tile += gridDim.x) {
      job.load(job.locate(tile), [&](const auto& fill) {
        ring.empty[at.index].wait(at.parity ^ 1);  // On the first lap this passes at once.
        ring.full[at.index].arrive_expecting(sizeof(typename Ring::Stage));
        fill(ring.stages[at.index], ring.full[at.index]);
        at.advance();
      });
    }
    return;
  }
  // [producer]

  // [consumer]
  for (int tile = blockIdx.x; tile < job.tiles; tile += gridDim.x) {
    const auto place = job.locate(tile);
    float sums[Job::shape.columns / 2] = {};
    pin(sums);
    int previous = 0;
    for (int step = 0; step < place.steps; ++step, previous = at.index, at.advance()) {
      const auto& stage = ring.stages[at.index];
      ring.full[at.index].wait(at.parity);
      begin_wgmmas();
#pragma unroll
      for (int slice = 0; slice < row_bytes / 32; ++slice) {
        wgmma<typename Job::Element, Job::transposed_a, Job::transposed_b>(
            sums, operand<Job::transposed_a>(stage.a[warp / 4 * 64], slice),
            operand<Job::transposed_b>(stage.b, slice));
      }
      commit_wgmmas();
      wait_for_wgmmas<1>();  // This step stays in flight. The one before has finished with its stage.
      if (step > 0 && lane == 0) ring.empty[previous].arrive();
    }
    wait_for_wgmmas<0>();
    pin(sums);
    if (place.steps > 0 && lane == 0) ring.empty[previous].arrive();
    job.store(place, 16 * warp + lane / 4, sums);
  }
  // [consumer]
}

/// Blocks take every gridDim.x-th tile. If tiles repeat their costs with some `period`, the grid shares no factor
/// with it, so that every block gets some of each.
template <class Job>
void launch_job(const Job& job, int period, const Context& context) {
  int blocks = std::min(job.tiles, context.device.multiprocessors * Job::shape.blocks_per_multiprocessor);
  while (blocks < job.tiles && std::gcd(blocks, period) > 1) --blocks;
  simt::launch_dependent(product_kernel<Job>, blocks, 128 * Job::shape.consumers() + 32, sizeof(RingFor<Job>),
                         context.stream, job);
}

}  // namespace tierdnn::tier2::hopper
