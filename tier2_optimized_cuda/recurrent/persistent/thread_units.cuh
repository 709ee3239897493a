/// @file
/// A thread's share of the gates: two adjacent units of one sequence.
///
/// A step's instructions run one after another with few other warps to hide them, so each costs several cycles.
/// Hence the addresses are worked out once, and one load or store serves both units.
#pragma once

#include "simt/cooperative.cuh"
#include "tier2_optimized_cuda/recurrent/cell.cuh"
#include "tier2_optimized_cuda/recurrent/persistent/tiling.hpp"

namespace tierdnn::tier2::recurrent {

/// Something for each of the two units.
template <class X>
using Both = std::array<X, 2>;

template <class T>
struct alignas(2 * sizeof(T)) UnitPair {
  UnitPair() = default;
  __device__ UnitPair(float first, float second) : units{narrow<T>(first), narrow<T>(second)} {}
  __device__ float operator[](int unit) const { return widen(units[unit]); }

  T units[2];
};

/// The shuffle changes nothing, but tells the compiler that branches on the result keep the warp together.
__device__ inline int warp_index() { return __shfl_sync(simt::all_lanes, threadIdx.x / simt::warp_size, 0); }

struct ThreadUnits {
  __device__ ThreadUnits(const PersistentTiling& tiling, int H, const Sequences& batch) : H(H) {
    const int lane = threadIdx.x % simt::warp_size, warp = tiling.warps() - 1 - warp_index();
    sequence = warp % (tiling.sequences / 8) * 8 + lane / 4;
    unit = warp / (tiling.sequences / 8) * 8 + lane % 4 * 2;
    n = blockIdx.y * tiling.sequences + sequence;
    j = blockIdx.x * tiling.units + unit;
    exist = warp < tiling.gate_warps() && n < batch.N && j < H;
    if (!exist) n = j = 0;
    length = batch.lengths ? batch.lengths[n] : batch.steps;
  }

  /// In a block that has all units.
  __device__ ThreadUnits(int n, int j, int H, const Sequences& batch)
      : H(H), sequence(0), unit(j), n(n), j(j), exist(n < batch.N) {
    length = exist && batch.lengths ? batch.lengths[n] : batch.steps;
  }

  int H, length;
  int sequence, unit;  ///< Counted within the block.
  int n, j;            ///< The same within the layer.
  bool exist;          ///< A thread without units may still help with the product.
};

/// A thread's own entries in a series, which has `gates` of them for each unit and step. A null series has none.
template <class T>
class ThreadEntries {
 public:
  __device__ ThreadEntries(Series<T> series, const ThreadUnits& own, int gates = 1)
      : pairs_(reinterpret_cast<UnitPair<T>*>(series.data)),
        first_((own.n * series.width + own.j) / 2),
        per_step_(series.N * series.width / 2),
        per_gate_(own.H / 2),
        gates_(series ? gates : 0) {}

  __device__ explicit operator bool() const { return gates_ > 0; }
  __device__ UnitPair<T>& operator()(int t, int gate = 0) const {
    return pairs_[first_ + t * per_step_ + gate * per_gate_];
  }

  /// Calls `visit(gate, entry)`.
  template <class Visit>
  __device__ void for_each(int t, const Visit& visit) const {
#pragma unroll
    for (int gate = 0; gate < 4; ++gate) {
      if (gate < gates_) visit(gate, (*this)(t, gate));
    }
  }

  __device__ Both<Gates<float>> load(int t) const {
    Both<Gates<float>> values{};
    for_each(t, [&](int gate, UnitPair<T> entry) {
      for (int u = 0; u < 2; ++u) values[u][gate] = entry[u];
    });
    return values;
  }

  __device__ void store(int t, const Gates<float>& first, const Gates<float>& second) const {
    for_each(t, [&](int gate, UnitPair<T>& entry) { entry = {first[gate], second[gate]}; });
  }

  __device__ void prefetch(int t) const {
    for_each(t, [](int, UnitPair<T>& entry) { simt::prefetch(&entry); });
  }

 private:
  UnitPair<T>* pairs_;
  int first_, per_step_, per_gate_, gates_;
};

}  // namespace tierdnn::tier2::recurrent
