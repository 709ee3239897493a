/// @file
/// Ranking a pass's algorithms, by their estimated cost or by the clock.
#pragma once

#include <vector>

#include "api/runtime/dispatch.hpp"

namespace tierdnn {

struct Candidate {
  int algorithm;
  const Rung* rung;  ///< Null if no rung of this family can run.
  std::size_t workspace_bytes = 0;
  float milliseconds = -1;
};

/// What `call.algorithm` would use, whether or not its own family applies. Rounded up to 256 bytes.
std::size_t workspace_for(Handle& handle, const Call& call);

/// One candidate for each algorithm below `count`: first those that can run, cheapest first.
std::vector<Candidate> rank_by_preference(Handle& handle, Call call, int count, std::size_t workspace_limit);

/// The same by time, on the call's own memory.
std::vector<Candidate> rank_by_time(Handle& handle, const Call& call, int count);

/// The same for a call without data, on memory that lasts only for this.
std::vector<Candidate> rank_by_time_on_new_memory(Handle& handle, Call call, int count);

}  // namespace tierdnn
