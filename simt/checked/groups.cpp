/// @file
/// Follows groups of several warps, and blocks that wait for the whole grid.
#include "simt/checked/checker.hpp"

namespace simt::checked {

void Checker::arrive_at_group(const void* key) {
  begin_waiting(Thread::at_meeting);
  record(Operation::warp_exchange);
  ordering_.release(thread_, ordering_.clock_at(key));
}

void Checker::leave_group(const void* key) {
  ordering_.clock_of(emulator::running_thread()).merge(ordering_.clock_at(key));
}

void Checker::park() {
  if (watch_->profile) profiler_.count_barrier(threads_[first_at_barrier_].line, static_cast<int>(threads_.size()));
  ParkedBlock& block = parked_.emplace_back(ParkedBlock{threads_, barriers_ + 1});
  for (const Region& region : memory_.shared_regions()) {
    block.shared.save(reinterpret_cast<void*>(region.start), region.bytes);  // NOLINT(performance-no-int-to-ptr)
    shadow_.take_out(region.start, region.bytes, block.histories);
  }
}

/// To the ordering it is a new block, which wrote its shared memory just before a barrier.
void Checker::unpark() {
  ParkedBlock& block = parked_.front();
  threads_ = std::move(block.threads);
  barriers_ = block.barriers;
  block.shared.restore();
  shadow_.put_back(std::move(block.histories), Access{ordering_.now(), 0, Use::write, 0});
  ordering_.barrier();
  parked_.pop_front();
}

}  // namespace simt::checked
