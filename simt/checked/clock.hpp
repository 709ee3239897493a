/// @file
/// Vector clocks, for the order that mbarriers make. Unlike __syncthreads, one orders only some threads after others.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace simt::checked {

/// Advances at every synchronisation. 0 is before the launch.
using Time = std::uint32_t;

/// An *agent* is a thread, or from this number on an engine that works beside them: a warpgroup's tensor cores, or TMA
/// on behalf of one barrier or of one thread's stores.
inline constexpr int first_engine = 1024;

/// For each agent, the times before which its reads and its writes are known to be over.
class Clock {
 public:
  Time of(int agent, bool reads) const { return slot(agent, reads) < times_.size() ? times_[slot(agent, reads)] : 0; }

  void advance(int agent, Time reads, Time writes) {
    times_.resize(std::max(times_.size(), slot(agent + 1, false)));
    times_[slot(agent, true)] = std::max(of(agent, true), reads);
    times_[slot(agent, false)] = std::max(of(agent, false), writes);
  }

  void merge(const Clock& other) {
    times_.resize(std::max(times_.size(), other.times_.size()));
    std::ranges::transform(other.times_, times_, times_.begin(), [](Time a, Time b) { return std::max(a, b); });
  }

 private:
  static std::size_t slot(int agent, bool reads) { return 2 * agent + (reads ? 1 : 0); }

  std::vector<Time> times_;
};

}  // namespace simt::checked
