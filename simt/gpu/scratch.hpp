/// @file
/// Keeping scratch memory at hand on a GPU.
#pragma once

#include <cstddef>

#include "simt/gpu/pool.hpp"

namespace simt::gpu {

/// Sets memory aside while there is some, since a framework may later take all the rest for its own cache. When the
/// last of these goes, the driver gets back whatever no graph holds.
class ScratchReserve {
 public:
  explicit ScratchReserve(std::size_t bytes);
  ScratchReserve(const ScratchReserve&) = delete;
  ScratchReserve& operator=(const ScratchReserve&) = delete;
  ~ScratchReserve();

 private:
  Pool& pool_;
};

}  // namespace simt::gpu
