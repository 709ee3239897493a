/// @file
/// cp.async under its intrinsics' names. A copy of 16 whole bytes lands only at its wait, and others at once.
#pragma once

#include <cstddef>

#include "simt/async_copy.cuh"

inline void __pipeline_memcpy_async(void* shared, const void* global, std::size_t bytes, std::size_t zeros = 0) {
  if (bytes == 16 && zeros % 16 == 0) return simt::copy_async_16(shared, global, zeros == 0);
  __builtin_memcpy(shared, global, bytes - zeros);
  __builtin_memset(static_cast<char*>(shared) + bytes - zeros, 0, zeros);
}

inline void __pipeline_commit() { simt::emulator::commit_copies(); }
inline void __pipeline_wait_prior(std::size_t in_flight) { simt::emulator::finish_copies(static_cast<int>(in_flight)); }
