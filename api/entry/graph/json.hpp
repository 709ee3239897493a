/// @file
/// A plan as text: the descriptors of its graph, and its engine. Loading sets and finalizes them as a program would,
/// so the text gets the same checks.
#pragma once

#include "api/entry/graph/object.hpp"

namespace tierdnn::backend {

/// What it takes to repeat a call, besides its plan.
struct CallRecord {
  std::vector<std::pair<std::int64_t, std::uint64_t>> scalars;  ///< By uid, the bytes of those passed by value.
  std::vector<std::pair<std::int64_t, int>> lengths;            ///< By uid, the most that tensors of lengths may hold.
  std::vector<std::string> problems;                            ///< Each step's line.
  std::string lead, rung;                                       ///< The lead step's.
};

std::string save_plan(const Object& plan, const CallRecord* call = nullptr);

struct LoadedPlan {
  Shared graph;
  std::string rung;
  bool strict;
};

LoadedPlan load_plan(std::string_view text);

}  // namespace tierdnn::backend
