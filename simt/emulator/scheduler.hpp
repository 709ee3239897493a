/// @file
/// What the emulator's intrinsics ask of its scheduler.
#pragma once

#include <array>
#include <cstddef>

#include "simt/emulator/language.hpp"

namespace simt::emulator {

/// A kernel bound to its arguments. `run(arguments)` is one CUDA thread.
struct BoundKernel {
  void (*run)(const void* arguments);
  const void* arguments;
  std::size_t argument_bytes;
  const void* function;  ///< The kernel itself, or null if it is an overload or was deduced.
  const char* name;      ///< As the launch spells it, or null.
  bool is_cooperative;   ///< Whether its blocks may wait for each other at a barrier.
};

/// Runs every thread of the grid. Throws if a GPU would refuse the launch, or if threads wait for each other forever.
void run_grid(dim3 grid, dim3 block, std::size_t shared_bytes, BoundKernel kernel);

void* dynamic_shared_memory();

/// The running thread's position in its warp.
int lane();

/// Waits for all threads of the block that have not returned, and counts those that voted yes.
int barrier(bool vote);

/// What each lane brought to a meeting, or null for a lane that is not there.
using Offers = std::array<void*, warp_size>;

/// What a lane comes to a meeting for. Only the checks care.
struct Purpose {
  enum Kind { exchange, order_memory, load_matrices, multiply_matrices } kind = exchange;
  int source = -1;  ///< The lane that a shuffle reads.
};

/// Waits for all lanes in `mask` that have not returned. `combine` runs once, when they are all there.
void meet_warp(unsigned mask, void* offer, void (*combine)(const Offers&), Purpose purpose = {});

/// The running thread's asynchronous copies, of 16 bytes each. A null `from` stands for zeros.
void start_copy(void* to, const void* from);
void commit_copies();
void finish_copies(int groups_left_in_flight);

/// Between these two, the running thread's accesses are one atomic operation.
void begin_atomic(const void* address, std::size_t bytes, bool compares);
void end_atomic();
void fence();
void fence_block();

/// Fails the launch.
[[noreturn]] void trap();

}  // namespace simt::emulator
