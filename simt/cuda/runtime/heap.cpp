/// @file
/// What a kernel gets from `malloc` or `new` is device memory. `tierdnn cc` has the linker send those calls here.
#include "simt/checked/checker.hpp"
#include "simt/cuda/runtime/allocations.hpp"

namespace simt::cuda {
namespace {

bool is_kernel_code() { return checked::gate.on_kernel_stack(__builtin_frame_address(0)); }

/// The bytes come from the host's heap. The runtime only has to know of them.
void* note_allocation(void* memory, std::size_t bytes) {
  if (memory == nullptr || !is_kernel_code()) return memory;
  const emulator::Intrinsic inside(SIMT_CALLER());
  allocations()[memory] = {static_cast<char*>(memory), bytes, Allocation::device, Allocation::heap,
                           "a kernel's allocation"};
  return memory;
}

/// Returns whether the bytes must be kept. If another thread were given them, it would seem to race with this one.
bool note_release(void* memory) {
  if (!is_kernel_code()) return false;
  const emulator::Intrinsic inside(SIMT_CALLER());
  const auto found = allocations().find(memory);
  if (found == allocations().end()) return false;
  if (found->second.is_freed) emulator::observer->misuse("memory is freed twice");
  if (found->second.origin != Allocation::heap)
    emulator::observer->misuse("a kernel frees what the host has allocated");
  found->second.is_freed = true;
  return true;
}

}  // namespace
}  // namespace simt::cuda

#define SIMT_ALLOCATOR(symbol)                                         \
  extern "C" void* __real_##symbol(std::size_t bytes);                 \
  extern "C" void* __wrap_##symbol(std::size_t bytes) {                \
    return simt::cuda::note_allocation(__real_##symbol(bytes), bytes); \
  }

#define SIMT_DEALLOCATOR(symbol)                                    \
  extern "C" void __real_##symbol(void* memory);                    \
  extern "C" void __wrap_##symbol(void* memory) {                   \
    if (!simt::cuda::note_release(memory)) __real_##symbol(memory); \
  }

// The mangled names are those of new, new[], delete and delete[].
SIMT_ALLOCATOR(malloc)
SIMT_ALLOCATOR(_Znwm)
SIMT_ALLOCATOR(_Znam)
SIMT_DEALLOCATOR(free)
SIMT_DEALLOCATOR(_ZdlPv)
SIMT_DEALLOCATOR(_ZdaPv)

// The forms that are also told the size.
extern "C" void __wrap__ZdlPvm(void* memory, std::size_t /*bytes*/) { __wrap__ZdlPv(memory); }
extern "C" void __wrap__ZdaPvm(void* memory, std::size_t /*bytes*/) { __wrap__ZdaPv(memory); }
