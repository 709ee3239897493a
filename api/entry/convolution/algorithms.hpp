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
  double cost = 0;
  float milliseconds = -1;
};

/// One candidate for each algorithm below `count`: first those that can run, cheapest first.
std::vector<Candidate> rank_by_preference(Handle& handle, const AnyProblem& problem, int count,
                                          std::size_t workspace_limit);

/// The same by time, on the problem's own memory.
std::vector<Candidate> rank_by_time(Handle& handle, AnyProblem problem, int count, Workspace workspace);

/// The same for a problem without data, on memory that lasts only for this.
std::vector<Candidate> rank_by_time_on_new_memory(Handle& handle, const AnyProblem& problem, int count);

}  // namespace tierdnn
