/// @file
/// A thread's share of the gates in a cluster: one unit of one sequence.
#pragma once

#include "simt/cluster.cuh"
#include "simt/cooperative.cuh"
#include "tier2_optimized_cuda/recurrent/cell.cuh"
#include "tier2_optimized_cuda/recurrent/cluster/tiling.hpp"

namespace tierdnn::tier2::recurrent {

/// A warp has eight adjacent units of four sequences.
struct ThreadCell {
  __device__ ThreadCell(const ClusterTiling& tiling, int H, const Sequences& batch) : H(H) {
    const int cluster = blockIdx.x / tiling.blocks, groups = simt::divide_up(batch.N, cluster_sequences);
    direction = cluster / groups;
    sequence = warp % 2 * 4 + lane / 8;
    unit = warp / 2 * 8 + lane % 8;
    const int first = cluster % groups * cluster_sequences;
    sequences = min(batch.N - first, cluster_sequences);
    n = first + sequence;
    j = rank * tiling.units + unit;
    in_gate_warp = warp < tiling.gate_warps() && warp % 2 * 4 < sequences;
    exists = in_gate_warp && n < batch.N && j < H;
    if (!exists) n = j = 0;
    length = !exists ? 0 : batch.lengths ? batch.lengths[n] : batch.steps;
  }

  const int lane = threadIdx.x % simt::warp_size, warp = __shfl_sync(simt::all_lanes, threadIdx.x / simt::warp_size, 0);
  const int rank = simt::hopper::cluster_rank();
  int H, direction, length;
  int sequences;       ///< How many of the cluster's eight the batch has. The others are neither sent nor loaded.
  int sequence, unit;  ///< Counted within the block.
  int n, j;            ///< The same within the layer.
  bool in_gate_warp;
  bool exists;  ///< One that lies past an edge is never live, and passes on zeros.
};

/// The `Count` entries that a thread's cell has in each slot of a series. Any others read as 0. It moves from slot to
/// slot, and can reach some slots `ahead`.
template <class T, int Count = 1>
class CellEntries {
 public:
  __device__ CellEntries(Series<T> series, const ThreadCell& own, int slot, bool downwards)
      : at_(Count > 0 ? &series(slot, own.n, own.j) : nullptr),
        per_slot_((downwards ? -series.N : series.N) * series.width),
        H_(own.H) {}

  __device__ void advance() {
    if constexpr (Count > 0) at_ += per_slot_;
  }

  __device__ T load(int ahead = 0, int gate = 0) const {
    return gate < Count ? (at_ + ahead * per_slot_)[gate * H_] : T{};
  }
  template <int Wanted = Count>
  __device__ Gates<T> load_gates(int ahead = 0) const {
    Gates<T> values{};
    for (int gate = 0; gate < Wanted; ++gate) values[gate] = load(ahead, gate);
    return values;
  }

  __device__ void store(const Gates<float>& values) const {
    for (int gate = 0; gate < Count; ++gate) at_[gate * H_] = narrow<T>(values[gate]);
  }

  /// A warp's eight units mostly share a sector, so each of their lanes can ask for another gate.
  __device__ void prefetch(int ahead) const {
    if constexpr (Count > 0) simt::prefetch(at_ + (ahead * per_slot_ + static_cast<int>(threadIdx.x % Count) * H_));
  }

 private:
  T* at_;
  int per_slot_, H_;
};

/// Advances all of them.
template <class... Entries>
__device__ void advance_all(Entries&... entries) {
  (entries.advance(), ...);
}

}  // namespace tierdnn::tier2::recurrent
