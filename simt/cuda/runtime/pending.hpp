/// @file
/// The emulator does a stream's work at once, but a GPU would do it later. So each allocation remembers the work that
/// has used it, for as long as somebody may not have waited for that work.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "simt/cuda/runtime/checks.hpp"

namespace simt::cuda {

/// Stands for a piece of work: the stream's number, and its own within that stream.
struct Ticket {
  std::size_t stream;
  std::int64_t number;
};

/// A vector clock: for each stream, how much of its work is sure to be done.
class Clock {
 public:
  bool covers(Ticket ticket) const { return ticket.stream < done_.size() && ticket.number <= done_[ticket.stream]; }
  bool covers(const Clock& other) const;
  void join(const Clock& other);
  Ticket advance(std::size_t stream);

 private:
  std::vector<std::int64_t> done_;
};

/// What the host has waited for.
Clock& host_clock();

/// A piece of work, while it runs.
struct Task {
  std::string name;
  Place place;
  Ticket ticket;
  const Clock* clock;  ///< What its stream has waited for.
};

struct Range {
  const char *begin, *end;
};

/// In ascending order, and disjoint.
using Ranges = std::vector<Range>;

struct Allocation;

class Pending {
 public:
  bool is_empty() const { return uses_.empty(); }
  /// Both stop the program if the memory is used too early.
  void add(const Allocation& allocation, const Task& task, Ranges ranges, bool writes);
  void check_host(const Allocation& allocation, Range range, bool writes);

 private:
  struct Use {
    Task task;
    Ranges ranges;
    bool writes;
  };

  std::vector<Use> uses_;
};

/// Notes that the task uses these bytes, if they are in an allocation.
void touch(const Task& task, const void* address, std::size_t bytes, bool writes);

}  // namespace simt::cuda
