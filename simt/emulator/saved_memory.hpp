/// @file
/// Holds a parked block's shared memory, while other blocks use the same addresses.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

namespace simt::emulator {

class SavedMemory {
 public:
  void save(void* start, std::size_t bytes);
  /// All of the program's, which is where an unchecked program's `__shared__` variables are.
  void save_thread_locals();
  void restore() const;

 private:
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> pieces_;
};

}  // namespace simt::emulator
