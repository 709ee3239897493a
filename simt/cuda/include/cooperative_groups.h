/// @file
/// Cooperative groups: a block is a barrier, a tile is a mask of lanes or a run of warps, and a grid parks its blocks.
#pragma once

#include "device_functions.h"
#include "simt/emulator/groups.hpp"

namespace cooperative_groups {

/// Any group, as a function's parameter may take it.
class thread_group {
 public:
  enum Kind { lanes, warps, block, grid };

  /// `mask` is for lanes alone.
  thread_group(Kind kind, unsigned rank, unsigned size, unsigned mask = 0)
      : kind_(kind), rank_(rank), size_(size), mask_(mask) {}

  unsigned thread_rank() const { return rank_; }
  unsigned size() const { return size_; }
  unsigned num_threads() const { return size_; }

  void sync() const {
    switch (kind_) {
      case lanes: return __syncwarp(mask_);
      case warps: return simt::emulator::meet_warps(rank_, size_, nullptr, [](simt::emulator::GroupOffers) {});
      case block: return __syncthreads();
      case grid: return simt::emulator::grid_barrier();
    }
  }

  /// The one operation under all collectives. `Combine()(offers, count)` sees each member's offer, in order of rank.
  template <class Offer, class Combine>
  void meet(Offer& mine, Combine /*stateless*/) const {
    static constexpr auto combine = [](simt::emulator::GroupOffers all) {
      Offer* present[1024];
      unsigned count = 0;
      for (void* offer : all) {
        if (offer) present[count++] = static_cast<Offer*>(offer);
      }
      Combine()(present, count);
    };
    if (kind_ != lanes) return simt::emulator::meet_warps(rank_, size_, &mine, combine);
    simt::emulator::meet_warp(mask_, &mine, [](const simt::emulator::Offers& offers) { combine(offers); });
  }

  unsigned lane_mask() const { return mask_; }

 private:
  Kind kind_;
  unsigned rank_, size_, mask_;
};

class thread_block : public thread_group {
 public:
  thread_block() : thread_group(block, thread_rank(), size()) {}

  static void sync() { __syncthreads(); }
  static unsigned thread_rank() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
  static unsigned size() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned num_threads() { return size(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 group_dim() { return blockDim; }
  static dim3 dim_threads() { return blockDim; }
};

class grid_group : public thread_group {
 public:
  grid_group() : thread_group(grid, static_cast<unsigned>(thread_rank()), static_cast<unsigned>(size())) {}

  static bool is_valid() { return simt::emulator::is_cooperative(); }
  static unsigned long long block_rank() {
    return (1ULL * blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
  static unsigned long long thread_rank() { return block_rank() * thread_block::size() + thread_block::thread_rank(); }
  static unsigned long long size() { return num_blocks() * thread_block::size(); }
  static unsigned long long num_threads() { return size(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 group_dim() { return gridDim; }
  static dim3 dim_blocks() { return gridDim; }
};

/// What tiles and coalesced groups share. A member is named by its rank.
class partition : public thread_group {
 public:
  partition(const thread_group& members, unsigned meta_rank, unsigned meta_size)
      : thread_group(members), meta_rank_(meta_rank), meta_size_(meta_size) {}

  unsigned meta_group_rank() const { return meta_rank_; }
  unsigned meta_group_size() const { return meta_size_; }

  template <class T>
  T shfl(T value, unsigned source) const {
    source %= size();
    if (lane_mask() != 0) return __shfl_sync(lane_mask(), value, __fns(lane_mask(), 0, static_cast<int>(source) + 1));
    struct Offer {
      T value, result;
      unsigned source;
    } mine{value, value, source};
    meet(mine, [](Offer** offers, unsigned count) {
      for (unsigned i = 0; i < count; ++i) offers[i]->result = offers[offers[i]->source]->value;
    });
    return mine.result;
  }
  template <class T>
  T shfl_down(T value, unsigned delta) const {
    return shfl_or_own(value, thread_rank() + delta);
  }
  template <class T>
  T shfl_up(T value, unsigned delta) const {
    return shfl_or_own(value, thread_rank() - delta);
  }
  template <class T>
  T shfl_xor(T value, unsigned flipped_bits) const {
    return shfl_or_own(value, thread_rank() ^ flipped_bits);
  }

  int any(int predicate) const {
    meet(predicate, [](int** votes, unsigned count) {
      const bool found = std::any_of(votes, votes + count, [](const int* vote) { return *vote != 0; });
      for (unsigned i = 0; i < count; ++i) *votes[i] = found ? 1 : 0;
    });
    return predicate;
  }
  int all(int predicate) const { return 1 - any(predicate == 0 ? 1 : 0); }
  unsigned ballot(int predicate) const { return ranks_of(__ballot_sync(lane_mask(), predicate)); }

  template <class T>
  unsigned match_any(T value) const {
    return ranks_of(__match_any_sync(lane_mask(), value));
  }
  template <class T>
  unsigned match_all(T value, int& all_equal) const {
    return ranks_of(__match_all_sync(lane_mask(), value, &all_equal));
  }

 private:
  template <class T>
  T shfl_or_own(T value, unsigned source) const {
    // A block may be smaller than its tile. NVIDIA's own samples count on 0 from the members that it then lacks.
    const bool is_lacking = source < size() &&
                            thread_block::thread_rank() - thread_rank() + source >= thread_block::size() &&
                            lane_mask() == simt::all_lanes;
    const T result = shfl(value, source < size() && !is_lacking ? source : thread_rank());
    return is_lacking ? T() : result;
  }

  /// From a bit for each lane to a bit for each member.
  unsigned ranks_of(unsigned chosen_lanes) const {
    unsigned ranks = 0;
    for (unsigned rest = lane_mask(), rank = 0; rest != 0; rest &= rest - 1, ++rank) {
      if ((chosen_lanes & rest & -rest) != 0) ranks |= 1U << rank;
    }
    return ranks;
  }

  unsigned meta_rank_, meta_size_;
};

class coalesced_group : public partition {
 public:
  explicit coalesced_group(unsigned mask, unsigned meta_rank = 0, unsigned meta_size = 1)
      : partition({lanes, static_cast<unsigned>(__popc(mask & ((1U << simt::emulator::lane()) - 1))),
                   static_cast<unsigned>(__popc(mask)), mask},
                  meta_rank, meta_size) {}
};

/// Cuts the parent into runs of `size` members.
inline partition tiled_partition(const thread_group& parent, unsigned size) {
  const unsigned number = parent.thread_rank() / size, count = simt::divide_up(parent.size(), size);
  if (size > warpSize) return {{thread_group::warps, parent.thread_rank() % size, size}, number, count};
  const unsigned members = parent.lane_mask() != 0 ? parent.lane_mask() : simt::all_lanes;
  unsigned mask = 0;
  if (members == simt::all_lanes) {
    mask = simt::all_lanes >> (warpSize - size) << number * size % warpSize;
  } else {
    for (unsigned rest = members, rank = 0; rest != 0; rest &= rest - 1, ++rank) {
      if (rank / size == number) mask |= rest & -rest;
    }
  }
  return coalesced_group(mask, number, count);
}

template <unsigned Size, class Parent = void>
class thread_block_tile : public partition {
 public:
  static_assert(Size > 0 && Size <= 512 && (Size & (Size - 1)) == 0, "a tile's size is a power of two, up to 512");

  explicit thread_block_tile(const partition& tile) : partition(tile) {}
  template <class Other>
  thread_block_tile(const thread_block_tile<Size, Other>& tile) : partition(tile) {}

  static constexpr unsigned size() { return Size; }
  static constexpr unsigned num_threads() { return Size; }
};

template <unsigned Size>
thread_block_tile<Size> tiled_partition(const thread_group& parent) {
  return thread_block_tile<Size>(tiled_partition(parent, Size));
}

/// A GPU's tiles of several warps need it. The emulator's do not.
template <unsigned LargestBlock = 1024>
struct block_tile_memory {};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }
inline thread_block_tile<1> this_thread() { return tiled_partition<1>(this_thread_block()); }
[[gnu::always_inline]] inline coalesced_group coalesced_threads() { return coalesced_group(__activemask()); }

template <unsigned LargestBlock>
thread_block this_thread_block(block_tile_memory<LargestBlock>& /*scratch*/) {
  return {};
}

template <class Label>
coalesced_group labeled_partition(const partition& parent, Label label) {
  return coalesced_group(__match_any_sync(parent.lane_mask(), label));
}

inline coalesced_group binary_partition(const partition& parent, bool predicate) {
  return coalesced_group(__match_any_sync(parent.lane_mask(), predicate), predicate ? 1 : 0, 2);
}

template <class Group>
void sync(const Group& group) {
  group.sync();
}

template <class Group>
void synchronize(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups
