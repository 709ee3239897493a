/// @file
/// What a block has in flight on Hopper's engines, and the helpers that their files share.
#pragma once

#include <any>
#include <array>
#include <deque>
#include <functional>
#include <map>

#include "simt/emulator/hopper/cluster.hpp"
#include "simt/emulator/hopper/observer.hpp"
#include "simt/emulator/misuse.hpp"

namespace simt::hopper {

using emulator::Bytes;
using emulator::misuse;
using emulator::warpgroup_size;

struct TileCopy {
  int bytes;
  std::function<void()> land;
};

struct Warpgroup {
  /// What its threads meet for. They must all bring the same.
  struct Instruction {
    bool operator==(const Instruction&) const = default;
    enum { multiply, commit, wait } kind;
    Product product;
    int groups_left_in_flight;
  };
  struct OfThread {
    float* sums;
    const unsigned* fragment;  ///< Of a, if that is in registers.
  };
  using Registers = std::array<OfThread, warpgroup_size>;
  struct Multiplication {
    Product product;
    Registers registers;
    int group;
  };

  int arrived = 0;
  Instruction instruction{};
  Registers registers{};
  std::deque<Multiplication> in_flight;
  int open_group = 0;
};

/// One thread's stores.
struct Stores {
  struct Store {
    std::function<void()> land;
    int group;
  };
  std::deque<Store> in_flight;
  int open_group = 0;
};

struct NamedBarrier {
  int expected = 0, arrived = 0;
};

/// Or the whole of its cluster.
struct Block {
  std::map<const Barrier*, std::deque<TileCopy>> copies;
  std::map<int, Warpgroup> warpgroups;
  std::map<int, Stores> stores;
  std::map<int, NamedBarrier> named_barriers;
};

inline Block& this_block() {
  std::any& state = emulator::block_state();
  return state.has_value() ? std::any_cast<Block&>(state) : state.emplace<Block>();
}

/// Null on the plain emulator.
inline emulator::HopperObserver* checks() { return emulator::observer ? &emulator::observer->hopper() : nullptr; }

/// The same place in the dynamic shared memory of another block of the cluster.
template <class T>
T* in_block(int rank, T* place) {
  if (rank < 0 || rank >= emulator::cluster_size) misuse("the cluster has no block of that rank");
  if (emulator::block_has_ended(rank)) misuse("a block reaches for the shared memory of one that has ended");
  auto* const bytes = reinterpret_cast<std::byte*>(place);
  if (reinterpret_cast<std::uintptr_t>(bytes) - reinterpret_cast<std::uintptr_t>(dynamic_shared<std::byte>()) >=
      emulator_properties.shared_bytes_per_block)
    misuse("the emulator's clusters can share only dynamic shared memory");
  return reinterpret_cast<T*>(bytes + (rank - cluster_rank()) * std::ptrdiff_t{emulator::dynamic_shared_stride});
}

/// The swizzle works on addresses, and so on rows only in a tile that is aligned to 1024 bytes.
inline std::byte* swizzled(std::uint64_t address) {
  if (address >= emulator_properties.shared_bytes_per_block) misuse("a tile does not lie in dynamic shared memory");
  return dynamic_shared<std::byte>() + (address ^ address / row_bytes % 8 * 16);
}

}  // namespace simt::hopper
