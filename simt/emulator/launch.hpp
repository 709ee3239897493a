/// @file
/// Launching on the emulator, where the grid has finished when the launch returns.
#pragma once

#include <cstddef>
#include <type_traits>

#include "simt/emulator/scheduler.hpp"

namespace simt {

template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, Stream,
            const std::type_identity_t<Parameters>&... arguments) {
  const auto thread = [=] { kernel(arguments...); };
  const auto run = [](const void* bound) { (*static_cast<decltype(&thread)>(bound))(); };
  emulator::run_grid(grid, block, shared_bytes, {run, &thread, sizeof(thread), reinterpret_cast<const void*>(kernel)});
}

template <class T>
T* dynamic_shared() {
  return static_cast<T*>(emulator::dynamic_shared_memory());
}

}  // namespace simt

[[noreturn]] inline void __trap() { simt::emulator::trap(); }

inline void __syncthreads() { simt::emulator::barrier(false); }
inline int __syncthreads_count(int predicate) { return simt::emulator::barrier(predicate != 0); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) > 0 ? 1 : 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(predicate == 0 ? 1 : 0) == 0 ? 1 : 0; }
