/// @file
/// The pool that scratch memory comes from: CUDA's stream-ordered allocator, which hands a block on only to work that
/// is sure to run after its last user's.
#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include "simt/device_properties.hpp"

namespace simt::gpu {

/// The stream must not be under capture.
unsigned long long number_of(Stream stream);

/// One for each GPU. It is not the default pool, whose settings are the program's business.
class Pool {
 public:
  static Pool& of_current_gpu();

  /// The stream must not be under capture.
  void* allocate(Stream stream, std::size_t bytes);
  void release(Stream stream, void* data) noexcept;

  /// For memory that any stream may use at once, and that no stream uses any longer.
  void* allocate_now(std::size_t bytes);
  void release_now(void* data) noexcept;

  /// Gives the driver back all that is unused.
  void trim() noexcept;

 private:
  explicit Pool(int gpu);

  cudaMemPool_t pool_ = nullptr;  // Null on a GPU that has no pools, such as some virtual ones.
};

}  // namespace simt::gpu
