/// @file
/// Any normalisation of long rows in one launch, with several blocks holding each in their shared memory. Builds on
/// cached_rows.cuh and two_pass.cuh.
///
/// @par Bottleneck
/// One block cannot cache a long row. Blocks that share it in two launches lose their shared memory in between, so the
/// row crosses the bus again.
/// @par Idea
/// Let the blocks wait for each other instead. Rows are independent, so the matrix goes through the chip a *slab* at a
/// time: as many rows as its blocks can hold. With `cluster` those blocks are a cluster's, which write their states to
/// each other's shared memory. With `persistent` they are any of a cooperative launch, and use global memory.
/// @par Applies when
/// All tensors are aligned and have the same strides, and the operation reduces all of its inputs. The runs of a
/// row-major matrix need not be whole vectors.
/// @par Numerics and ceiling
/// The order of combining depends on the problem and the device alone, so results repeat. What fits crosses the bus
/// once each way. The rest is read again, mostly from the L2 cache.
#pragma once

#include "simt/cache_hints.cuh"
#include "simt/scratch.hpp"
#include "simt/together.cuh"
#include "tier2_optimized_cuda/common/slab_thread.cuh"
#include "tier2_optimized_cuda/reduction/general/step.cuh"
#include "tier2_optimized_cuda/tuning/slabs.hpp"

namespace tierdnn::tier2 {

__device__ inline Offsets in_every_tensor(int offset) {
  Offsets at;
  for (int& each : at) each = offset;
  return at;
}

// [ring]
/// A thread's places in shared memory, one for each of `size` steps. Later steps take the places of earlier ones, so
/// after the first pass the ring holds the last. No other thread touches them, so they need no barrier.
template <class Op, class T, int Rows>
struct SlabRing {
  using Step = RowStep<Op, T, full_width<T>, Rows>;

  __device__ auto* vector(int place, int k) const {
    return simt::dynamic_shared<Vector<T, full_width<T>>>() + ((place * Op::inputs + k) * blockDim.x + threadIdx.x);
  }
  __device__ int after(int place) const { return place + 1 < size ? place + 1 : 0; }
  __device__ int before(int place) const { return (place > 0 ? place : size) - 1; }

  __device__ void start_filling(int place, int offset, bool is_last_use) const {
    for (int k = 0; k < Op::inputs; ++k) {
      const T* from = static_cast<const T*>(operands.data[k]) + offset;
      is_last_use ? simt::copy_async_16_last_use(vector(place, k), from) : simt::copy_async_16(vector(place, k), from);
    }
  }

  __device__ Step read(int place) const {
    Step step;
    for (int k = 0; k < Op::inputs; ++k) step.vectors[k] = *vector(place, k);
    return step;
  }

  const RowOperands<Op>& operands;
  int size;
};
// [ring]

/// Calls `use(element, step)` for each of a thread's elements that lie in no vector, with a batch of loads in flight.
template <class Op, class T, class Thread>
__device__ void for_each_edge(const Thread& me, const RowOperands<Op>& operands, const auto& use) {
  constexpr int batch = 4;
  for (int first = 0; first < me.edge_steps; first += batch) {
    RowStep<Op, T, 1, 1> elements[batch]{};
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + i < me.edge_steps) elements[i].load(operands, in_every_tensor(me.edge(first + i)), 0, Op::inputs);
    }
#pragma unroll
    for (int i = 0; i < batch; ++i) {
      if (first + i < me.edge_steps) use(elements[i], first + i);
    }
  }
}

// [kernel]
/// In a cooperative launch, blocks leave their states in `partials`. In a cluster that is null.
template <class Op, class T, int Rows>
__global__ void __launch_bounds__(tuning::most_slab_threads, Rows == 1 ? 2 : 1)
    slabs_kernel(const __grid_constant__ Op op, const __grid_constant__ SlabLayout layout,
                 const __grid_constant__ RowOperands<Op> operands, typename Op::State* partials) {
  using State = typename Op::State;
  using Thread = SlabThread<full_width<T>, Rows>;
  constexpr int ahead = tuning::slab_steps_ahead(Op::inputs);
  const SlabRing<Op, T, Rows> ring{operands, layout.ring};
  const int peers = layout.blocks_per_slab, slabs_at_once = layout.by_blocks.divide(gridDim.x).quotient;
  const auto mine = layout.by_blocks.divide(blockIdx.x);
  const int rank = mine.remainder;
  // In the L2 cache, what has been read for the last time gives way to what will be read again.
  const bool makes_room = tuning::slab_makes_room(Rows > 1, layout.vectors_per_block * layout.across,
                                                  ring.size * static_cast<int>(blockDim.x));
  if (!partials && peers > 1) simt::sync_cluster();  // Every peer's shared memory exists.
  simt::wait_for_previous_kernel();

  for (int first_slab = 0; first_slab < layout.slabs; first_slab += slabs_at_once) {
    const Thread me(layout, first_slab + mine.quotient, rank);
    const RowShared<Op> shared(ring.vector(ring.size, 0) - threadIdx.x, me.block);
    const auto id = [&](int row) { return RowId(me.block.origin(layout, row)); };

    // First pass: the copies into the ring run some steps ahead of the reducing.
    int filled = 0, place = 0;
    const auto fill = [&](int step) {
      if (step < me.steps) ring.start_filling(filled, me.vector(step), makes_room && step + ring.size >= me.steps);
      simt::commit_copies();
      filled = ring.after(filled);
    };
#pragma unroll 1
    for (int step = 0; step < ahead; ++step) fill(step);
    if constexpr (requires { op.prefetch(id(0)); }) {
      if (me.block.thread < me.block.rows) op.prefetch(id(me.block.thread));
    }
    State states[Rows];
#pragma unroll
    for (int r = 0; r < Rows; ++r) states[r] = op.identity(id(me.row + r));
    State of_edges[1]{states[0]};
    if constexpr (Rows == 1) {
      for_each_edge<Op, T>(me, operands, [&](const auto& edge, int step) { edge.reduce(op, of_edges, {step + 1}); });
    }
#pragma unroll 1
    for (int step = 0; step < me.steps; ++step, place = ring.after(place)) {
      simt::wait_for_copies<ahead - 1>();
      ring.read(place).reduce(op, states, {step + 1});
      fill(step + ahead);
    }
    if constexpr (Rows == 1) states[0] = op.combine(states[0], of_edges[0]);

    // [exchange]
    // A block combines its threads' states, and gives the result to its peers. Each then combines them all for itself.
    RowTotal<State> total = combine_slab_threads(op, me, states, shared.warp_states);
    if (partials || peers > 1) {
      State* of_blocks = partials ? partials + min(me.block.first_row, layout.rows) * peers
                                  : shared.warp_states + me.block.rows * (me.block.threads / simt::warp_size);
      State* own = of_blocks + total.row * peers + rank;
      if (partials) {
        if (total.is_mine) *own = total.state;
        simt::sync_grid();
      } else {
#pragma unroll 1
        for (int peer = 0; total.is_mine && peer < peers; ++peer) *simt::in_cluster_block(peer, own) = total.state;
        simt::sync_cluster();
      }
      total = combine_stored(op, me.block, of_blocks, peers);
    }
    // [exchange]
    if (total.is_mine) shared.statistics[total.row] = op.finalize(total.state, id(total.row), rank == 0);
    __syncthreads();
    if (me.steps + me.edge_steps == 0) continue;
    typename Op::Statistics rows[Rows];
    for (int r = 0; r < Rows; ++r) rows[r] = shared.statistics[me.row + r];

    // Second pass: backwards, from what the ring holds. Each place that comes free fetches a step that did not fit.
#pragma unroll 1
    for (int step = me.steps - 1; step >= 0; --step) {
      place = ring.before(place);
      simt::wait_for_copies<ahead - 1>();
      ring.read(place).apply(op, rows, operands, in_every_tensor(me.vector(step)));
      if (step >= ring.size) ring.start_filling(place, me.vector(step - ring.size), makes_room);
      simt::commit_copies();
    }
    if constexpr (Rows == 1) {
      for_each_edge<Op, T>(me, operands, [&](const auto& edge, int step) {
        edge.apply(op, rows, operands, in_every_tensor(me.edge(step)));
      });
    }
  }
}
// [kernel]

template <SlabSharing Sharing, bool ColumnMajorToo = true>
struct Slabs {
  static constexpr RungInfo info =
      Sharing == SlabSharing::cluster
          ? RungInfo{"cluster",
                     "a cluster's blocks hold a slab of rows, and combine through each other's shared memory"}
          : RungInfo{"persistent", "one cooperative launch holds slab after slab on chip, with a barrier for the grid"};

  template <class Op>
  static SlabPlan plan(const RowReduction<Op>& reduction, const simt::DeviceProperties& device) {
    SlabPlan plan(reduction.problem, Sharing, device);
    if (plan.column_major && !ColumnMajorToo) plan.support = decline("memory does not run along the rows");
    return plan;
  }

  template <class Op>
  static void launch(const RowReduction<Op>& reduction, const SlabPlan& plan, simt::Stream stream) {
    if constexpr (has_vectors<typename Op::Real>) {  // The plan declines doubles.
      const simt::Scratch scratch(stream, plan.partial_bytes);
      auto* partials = scratch.data<typename Op::State>();
      const SlabLayout layout(reduction.problem, plan);
      with_small_type(reduction.problem.type(), [&]<class T>() {
        constexpr int rows = ColumnMajorToo ? full_width<T> : 1;
        const auto kernel = plan.column_major ? &slabs_kernel<Op, T, rows> : &slabs_kernel<Op, T, 1>;
        if (Sharing == SlabSharing::grid) {
          simt::launch_together(kernel, plan.blocks, plan.threads, plan.shared_bytes, stream, reduction.op, layout,
                                reduction.operands, partials);
        } else if (plan.blocks_per_slab > 1) {
          simt::hopper::launch_clusters(kernel, plan.slabs, plan.blocks_per_slab, plan.threads, plan.shared_bytes,
                                        stream, reduction.op, layout, reduction.operands, partials);
        } else {
          simt::launch_dependent(kernel, plan.blocks, plan.threads, plan.shared_bytes, stream, reduction.op, layout,
                                 reduction.operands, partials);
        }
      });
    }
  }
};

/// The rungs `cluster` and `persistent`.
using ClusterSlabs = Slabs<SlabSharing::cluster>;
using ClusterPerRow = Slabs<SlabSharing::cluster, /*ColumnMajorToo=*/false>;
using PersistentSlabs = Slabs<SlabSharing::grid>;

}  // namespace tierdnn::tier2
