#include "exercises/runner/arena.hpp"

#include <new>

#include <sys/mman.h>
#include <unistd.h>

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

/// Every repeat is the same memory.
void repeat_pattern(const Buffer& buffer) {
  const std::string& pattern = buffer.pattern;
  const int file = memfd_create("pattern", 0);
  bool is_done = write(file, pattern.data(), pattern.size()) == std::ssize(pattern);
  for (std::size_t at = 0; at < buffer.bytes && is_done; at += pattern.size()) {
    char* const start = static_cast<char*>(buffer.on_device) + at;
    is_done = mmap(start, pattern.size(), PROT_NONE, MAP_SHARED | MAP_FIXED, file, 0) != MAP_FAILED;
  }
  close(file);
  if (!is_done) throw std::bad_alloc();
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
    if (!buffer.pattern.empty()) repeat_pattern(buffer);
  }
}

void protect(const std::vector<Buffer>& buffers, int access) {
  for (const Buffer& buffer : buffers) {
    const int allowed = buffer.is_hollow() && !buffer.written ? access & PROT_READ : access;
    if (mprotect(buffer.on_device, buffer.bytes, allowed) != 0) throw std::bad_alloc();
  }
}

}  // namespace lab
