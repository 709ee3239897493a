/// @file
/// What cooperative groups and spin-waits ask of the scheduler.
#pragma once

#include <span>

namespace simt::emulator {

/// Waits for every thread of the grid. Fails the launch unless that is cooperative.
void grid_barrier();
bool is_cooperative();

/// What each member of a group brought to a meeting.
using GroupOffers = std::span<void* const>;

/// Waits for a run of `size` threads of the block, of which the running one has `rank`. It orders their accesses, as a
/// barrier does. `combine` runs once, when they are all there.
void meet_warps(unsigned rank, unsigned size, void* offer, void (*combine)(GroupOffers));

/// For the start of a launch.
void forget_groups();

/// Waits until no lane of the warp can go further, and gives those that have called it from the same place.
unsigned active_lanes();

/// Lets the block's other threads run.
void yield();

}  // namespace simt::emulator
