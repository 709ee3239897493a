#include "exercises/runner/arena.hpp"

#include <new>

#include <sys/mman.h>

#include "exercises/runner/crashes.hpp"

namespace lab {
namespace {

// Addresses cost nothing until they are used.
constexpr std::size_t slot_bytes = std::size_t{9} << 30, slots = 32;

char* reserve(void* where, std::size_t bytes, int flags) {
  void* memory = mmap(where, bytes, PROT_NONE, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return static_cast<char*>(memory);
}

}  // namespace

void place(std::vector<Buffer>& buffers, bool host_may_touch) {
  static char* const arena = reserve(nullptr, slots * slot_bytes, MAP_PRIVATE);
  report_crashes(arena, host_may_touch ? 0 : slots * slot_bytes);
  reserve(arena, slots * slot_bytes, MAP_PRIVATE | MAP_FIXED);  // All is zeros again.
  for (std::size_t slot = 1; Buffer & buffer : buffers) {
    if (slot == slots || buffer.bytes > slot_bytes / 2) throw Fault{"exception", "the case is too large"};
    buffer.on_device = arena + slot++ * slot_bytes;
    // The limit on the program's memory counts all private pages that it could write, but no shared ones.
    if (buffer.is_hollow() && buffer.written) reserve(buffer.on_device, buffer.bytes, MAP_SHARED | MAP_FIXED);
  }
}

void protect(const std::vector<Buffer>& buffers, int access) {
  for (const Buffer& buffer : buffers) {
    const int allowed = buffer.is_hollow() && !buffer.written ? access & PROT_READ : access;
    if (mprotect(buffer.on_device, buffer.bytes, allowed) != 0) throw std::bad_alloc();
  }
}

}  // namespace lab
