/// @file
/// Which memory an address belongs to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "simt/checked/source.hpp"

namespace simt::checked {

inline std::uintptr_t number(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

struct Region {
  enum Space { global, shared, program };  ///< The last is the kernel's arguments, constants and built-in variables.

  bool holds(std::uintptr_t address, std::size_t count) const {
    return address - start < bytes && count <= bytes - (address - start);
  }
  /// Such as "byte 4000 of x (4000 bytes)".
  std::string describe(std::uintptr_t address) const;

  Space space = global;
  std::string name;
  std::uintptr_t start = 0;
  std::size_t bytes = 0;
  bool written = true;
  std::string why_not;  ///< As a Buffer's.
};

class MemoryMap {
 public:
  explicit MemoryMap(const Source& source) : source_(source) {}

  void allocated(const void* memory, std::size_t bytes);
  void released(const void* memory);
  static void* dynamic_shared_memory();
  static bool is_shared(std::uintptr_t address);

  /// Whether shared variables can be found and measured, as they cannot in a stripped program.
  bool knows_shared_variables() const;

  void start_launch(const emulator::Launch& launch, const Watch& watch);

  /// The region that holds the address, or else the one that was most likely meant. It lasts until the next call.
  const Region& nearest(std::uintptr_t address);

  /// The shared variables that the launch has used so far, and its dynamic array.
  std::vector<Region> shared_regions() const;
  /// Of the shared variables that the launch has used so far.
  std::size_t static_shared_bytes() const { return static_shared_bytes_; }

 private:
  const Region& shared_variable(std::size_t slot);

  const Source& source_;
  std::mutex allocations_mutex_;
  std::map<const void*, std::size_t> allocations_;

  const Watch* watch_ = nullptr;
  std::vector<Region> regions_;
  std::vector<Region> dynamic_shared_;  // For each block of the cluster.
  Region missed_;
  std::deque<Region> used_variables_;
  std::vector<const Region*> slots_;
  std::size_t static_shared_bytes_ = 0;
};

inline constexpr std::size_t probe_bytes = 7;
/// The address of a shared variable of that size.
const void* shared_probe();

}  // namespace simt::checked
