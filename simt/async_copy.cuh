/// @file
/// Copies from global to shared memory that pass through no register, and let the thread go on meanwhile (cp.async).
///
/// A thread starts copies, commits them as a group, and later waits for its own groups. Other threads may read the
/// bytes only after that wait and then a barrier. GPUs before sm_80 copy at once. The emulator copies as late as it
/// may, at the wait, so that a missing wait gives wrong results there too.
#pragma once

#include "simt/kernel.cuh"

namespace simt {

/// Starts copying 16 bytes between addresses that are aligned to 16. If not `valid`, it reads nothing and writes zeros.
__device__ inline void copy_async_16(void* shared, const void* global, bool valid = true) {
#ifndef __CUDACC__
  emulator::start_copy(shared, valid ? global : nullptr);
#elif __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global), "r"(valid ? 16 : 0) : "memory");
#else
  *static_cast<uint4*>(shared) = valid ? *static_cast<const uint4*>(global) : uint4{};
#endif
}

/// Makes one group of the copies that this thread has started since its last commit. The group may be empty.
__device__ inline void commit_copies() {
#ifndef __CUDACC__
  emulator::commit_copies();
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all of this thread's groups but the newest `InFlight`.
template <int InFlight>
__device__ void wait_for_copies() {
#ifndef __CUDACC__
  emulator::finish_copies(InFlight);
#elif __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(InFlight) : "memory");
#endif
}

}  // namespace simt
