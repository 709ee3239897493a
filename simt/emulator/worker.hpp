/// @file
/// What the scheduler keeps for each CUDA thread that waits.
#pragma once

#include <memory>
#include <new>
#include <vector>

#include <boost/context/fiber.hpp>
#include <sys/mman.h>

#include "simt/emulator/observer.hpp"

namespace simt::emulator {

/// A stack above a range that faults, so that an overflow stops the program rather than corrupting a neighbour.
/// Boost has one too, but Debian's static build of it cannot be loaded into a running program.
class GuardedStack {
 public:
  GuardedStack() : mapping_(mmap(nullptr, guard + usable, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) {
    if (mapping_ == MAP_FAILED || mprotect(mapping_, guard, PROT_NONE) != 0) throw std::bad_alloc();
  }
  GuardedStack(const GuardedStack&) = delete;
  GuardedStack& operator=(const GuardedStack&) = delete;
  ~GuardedStack() { munmap(mapping_, guard + usable); }

  char* bottom() const { return static_cast<char*>(mapping_) + guard; }

  /// Lends the stack to a fiber.
  struct Loan {
    boost::context::stack_context allocate() const { return {.size = usable, .sp = bottom + usable}; }
    static void deallocate(const boost::context::stack_context&) {}
    char* bottom;
  };

 private:
  static constexpr std::size_t usable = stack_bytes, guard = 64 << 10;
  void* mapping_;
};

struct AsyncCopy {
  static constexpr std::size_t bytes = 16;
  void* to;
  const void* from;
  int group;
};

/// A stack, and the CUDA thread that is using it.
struct Worker {
  /// A fiber's destructor would unwind its stack, which a kernel that was stopped between two instructions cannot bear.
  ~Worker() { std::construct_at(&fiber); }

  GuardedStack stack;
  boost::context::fiber fiber;
  int thread = 0;
  uint3 index{};
  unsigned block = 0;             // blockIdx.x
  std::vector<AsyncCopy> copies;  // Started, and not yet waited for.
  int open_group = 0;
  const void* last_atomic = nullptr;
  int repeats = 0;  // Of atomics at that address.
};

/// A lane that waits for others.
struct Appointment {
  Worker* worker;
  unsigned mask;
  void* offer;
  void (*combine)(const Offers&);
};

struct Warp {
  unsigned alive = 0, waiting = 0;
  std::array<Appointment, warp_size> appointments{};
};

}  // namespace simt::emulator
