/// @file
/// Which elements of a slab a thread takes under a SlabPlan, and how a block's threads combine what they found.
#pragma once

#include "tier2_optimized_cuda/common/row_combine.cuh"
#include "tier2_optimized_cuda/common/slab_plan.hpp"

namespace tierdnn::tier2 {

/// A kernel's argument.
struct SlabLayout : SlabShape {
  SlabLayout(const RowProblem& problem, const SlabPlan& plan)
      : SlabShape(plan),
        row(problem.row_axes),
        vectors_per_run(plan.vectors_per_run),
        vectors_per_block(simt::divide_up(vectors, blocks_per_slab)),
        edges_per_block(simt::divide_up(edges, blocks_per_slab)),
        by_blocks(blocks_per_slab),
        by_vectors(vectors_per_run),
        by_edges(std::max(plan.edges_per_run, 1)) {}

  Indexer<> row;
  int vectors_per_run, vectors_per_block, edges_per_block;
  FastDivmod by_blocks, by_vectors, by_edges;
};

/// Each block of a slab has one stretch of its rows, whose vectors its threads take in turn, one at each *step*.
/// In a column-major matrix the blocks take turns too, so that together they sweep through memory in order.
/// `Rows` is the rows that a vector touches: 1, or `Width` in a column-major matrix.
template <int Width, int Rows>
class SlabThread {
 public:
  /// In the slab number `slab`, which may be past the last, and as its block number `rank`.
  __device__ SlabThread(const SlabLayout& layout, int slab, int rank)
      : block(slab, Rows == 1 ? 1 : layout.across * Rows, layout.rows),
        row(Rows == 1 ? 0 : (block.thread & (layout.across - 1)) * Rows),
        layout_(layout) {
    const int shift = Rows == 1 ? 0 : floor_log2(layout.across), in_row = block.thread >> shift;
    threads_per_row_ = block.threads >> shift;
    const auto turns = [&](int first, int end) {
      const int left = row < block.rows_left ? max(end - first, 0) : 0;
      return (left + threads_per_row_ - 1) >> floor_log2(threads_per_row_);
    };
    origin_ = block.origin(layout, row)[0];
    if constexpr (Rows == 1) {
      first_vector_ = rank * layout.vectors_per_block + in_row;
      first_edge_ = rank * layout.edges_per_block + in_row;
      steps = turns(first_vector_, min((rank + 1) * layout.vectors_per_block, layout.vectors));
      edge_steps = turns(first_edge_, min((rank + 1) * layout.edges_per_block, layout.edges));
    } else {
      first_vector_ = rank * threads_per_row_ + in_row;
      const int of_all_blocks = turns(first_vector_, layout.vectors);
      steps = layout.by_blocks.divide(of_all_blocks + layout.blocks_per_slab - 1).quotient;
      origin_ += steps > 0 ? first_vector_ * layout.stride : 0;
      per_step_ = steps > 1 ? layout.blocks_per_slab * threads_per_row_ * layout.stride : 0;
    }
  }

  // [offsets]
  /// The offset of a step's vector in every tensor. A run's vectors begin at its first aligned address.
  __device__ int vector(int step) const {
    if (Rows > 1) return origin_ + step * per_step_;
    const int i = first_vector_ + step * threads_per_row_;
    const auto [run, in_run] = layout_.by_vectors.divide(i);
    return ((origin_ + run * layout_.stride + Width - 1) & -Width) + in_run * Width;
  }

  /// The offset of one of the elements that lie before or after those vectors.
  __device__ int edge(int step) const {
    const auto [run, in_run] = layout_.by_edges.divide(first_edge_ + step * threads_per_row_);
    const int start = origin_ + run * layout_.stride, head = -start & (Width - 1);
    return start + in_run + (in_run < head ? 0 : layout_.vectors_per_run * Width);
  }
  // [offsets]

  const RowBlock block;
  const int row;  ///< The first of the thread's rows, counted within the slab.
  int steps, edge_steps = 0;

 private:
  const SlabLayout& layout_;
  int origin_, threads_per_row_, first_vector_, first_edge_ = 0, per_step_ = 0;
};

/// `first ? a : b`, word by word. A choice between whole structs is one between addresses, and registers have none.
template <class Value>
__device__ Value either(bool first, const Value& a, const Value& b) {
  int words[sizeof(Value) / sizeof(int)], others[sizeof(Value) / sizeof(int)];
  memcpy(words, &a, sizeof words);
  memcpy(others, &b, sizeof others);
#pragma unroll
  for (std::size_t i = 0; i < sizeof(Value) / sizeof(int); ++i) words[i] = first ? words[i] : others[i];
  Value chosen;
  memcpy(static_cast<void*>(&chosen), words, sizeof words);
  return chosen;
}

/// combine_threads() for a slab. Lanes that have the same eight rows do not each combine all eight: they swap halves,
/// so that each is left with four rows, then two, and then one.
template <class Op, class State, int Width, int Rows>
__device__ RowTotal<State> combine_slab_threads(const Op& op, const SlabThread<Width, Rows>& me, State (&states)[Rows],
                                                State* warp_states) {
  const int lane = me.block.thread % simt::warp_size, warp = me.block.thread / simt::warp_size;
  const int warps = me.block.threads / simt::warp_size, across = me.block.rows / Rows;
  int row = me.row, held = Rows, lanes = simt::warp_size;  // Those that still have the same rows lie within so many.
  const auto swap_halves = [&]<int Count>() {
    if (lanes == across) return;
    lanes /= 2;
    const bool upper = lane & lanes;
#pragma unroll
    for (int r = 0; r < Count; ++r) {
      const State given = either(upper, states[r], states[r + Count]);
      states[r] = op.combine(either(upper, states[r + Count], states[r]), shuffle_xor(given, lanes));
    }
    row += upper ? Count : 0;
    held = Count;
  };
  if constexpr (Rows >= 8) swap_halves.template operator()<4>();
  if constexpr (Rows >= 4) swap_halves.template operator()<2>();
  if constexpr (Rows >= 2) swap_halves.template operator()<1>();
  const auto combine = [&](const State& a, const State& b) { return op.combine(a, b); };
  states[0] = warp_reduce(states[0], combine, across, lanes);

  if ((lane & (lanes - 1)) < across) {
#pragma unroll
    for (int r = 0; r < Rows; ++r) {
      if (r < held) warp_states[(row + r) * warps + warp] = states[r];
    }
  }
  __syncthreads();  // Every warp's states are there.
  return combine_stored(op, me.block, warp_states, warps);
}

}  // namespace tierdnn::tier2
