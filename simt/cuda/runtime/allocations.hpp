/// @file
/// All the memory that kernels may use. Allocations lie far apart in one large range of addresses, and no address is
/// used twice, so an overrun or a stale pointer never lands in another's memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "simt/cuda/runtime/pending.hpp"

namespace simt::cuda {

inline constexpr std::size_t device_memory_bytes = std::size_t{16} << 30;

struct Allocation {
  enum Kind { device, constant, managed, pinned };
  enum Origin { allocated, variable, registered, heap, lent };  ///< The last is a lab's buffer.

  bool is_on_device() const { return kind == device || kind == constant; }
  bool holds(const void* address, std::size_t count = 1) const;
  std::ptrdiff_t offset_of(const void* address) const { return static_cast<const char*>(address) - start; }
  /// Such as "the allocation at vecadd.cu:12", or a variable's name.
  std::string title() const;
  /// Such as "byte 8 of the allocation at vecadd.cu:12 (4000 bytes of device memory)".
  std::string describe(const void* address) const;

  const char* start = nullptr;
  std::size_t bytes = 0;
  Kind kind = device;
  Origin origin = allocated;
  std::string name;
  Place place = nullptr, freed_at = nullptr;
  bool is_freed = false;
  Pending pending;
};

inline bool is_all_memory_lent = false;

/// By their starts. Freed ones stay.
std::map<const void*, Allocation>& allocations();

void* allocate(std::size_t bytes, Allocation::Kind kind);
void release(Allocation& allocation);
std::size_t device_bytes_in_use();

/// The one that holds the address, or that it has missed narrowly. Null for the host's ordinary memory.
Allocation* find_allocation(const void* address);

/// The same, but fails the call unless all the bytes are in it. `use` is such as "cudaMemcpy writes".
Allocation* find_whole(const std::string& use, const void* address, std::size_t bytes);

}  // namespace simt::cuda
