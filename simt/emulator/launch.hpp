/// @file
/// Launching on the emulator, where the grid has finished when the launch returns.
#pragma once

#include <cstddef>
#include <type_traits>

#include "simt/emulator/scheduler.hpp"

namespace simt::emulator {

/// What stands between `<<<` and `>>>`.
struct Configuration {
  dim3 grid, block;
  std::size_t shared_bytes;
  Stream stream;
};

/// Gives the launch to CUDA's runtime if the program has one, and otherwise runs it.
void submit(const Configuration& configuration, BoundKernel kernel);

/// Each CUDA thread will call `thread()`.
template <class Thread>
void submit_threads(const Configuration& configuration, const Thread& thread, const void* function, const char* name) {
  const auto run = [](const void* bound) { (*static_cast<const Thread*>(bound))(); };
  submit(configuration, {run, &thread, sizeof(thread), function, name});
}

/// A lambda would copy what a reference refers to. This keeps the reference.
template <class Parameter>
struct Argument {
  Parameter value;
};

template <class... Parameters>
void submit_kernel(const Configuration& configuration, void (*kernel)(Parameters...), const char* name,
                   const std::type_identity_t<Parameters>&... values) {
  submit_threads(
      configuration, [kernel, ... arguments = Argument<Parameters>{values}] { kernel(arguments.value...); },
      reinterpret_cast<const void*>(kernel), name);
}

}  // namespace simt::emulator

namespace simt {

template <class... Parameters>
void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, std::size_t shared_bytes, Stream stream,
            const std::type_identity_t<Parameters>&... arguments) {
  emulator::submit_kernel<Parameters...>({grid, block, shared_bytes, stream}, kernel, nullptr, arguments...);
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
