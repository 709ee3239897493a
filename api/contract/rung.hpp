/// @file
/// The contract between the library and its tiers. A rung is one way to compute one operation.
#pragma once

#include <cstddef>
#include <functional>
#include <string_view>
#include <vector>

#include "api/contract/schedule.hpp"

namespace tierdnn {

/// A rung's answer to "can you run this?".
struct Support {
  const char* reason_to_decline = nullptr;
};

inline constexpr Support accept{};
constexpr Support decline(const char* reason) { return {reason}; }

constexpr Support first_objection(std::initializer_list<Support> verdicts) {
  for (const Support support : verdicts) {
    if (support.reason_to_decline) return support;
  }
  return accept;
}

/// What a rung says about itself.
struct RungInfo {
  const char* name;
  const char* idea;
  int algorithm = 0;            ///< For a convolution, the value of cuDNN's `algo` argument that asks for this rung.
  bool tensor_cores = false;    ///< Whether it uses them where the math type allows.
  bool on_request = false;      ///< Whether it runs only when asked for, since one value can spoil unrelated results.
  bool ask_every_call = false;  ///< Whether its answer depends on more than a plan remembers, such as a graph capture.
};

// [rung]
/// A rung has no state. Its problem is valid, and every pointer is one that the rung's device can use.
/// The problem's type is hidden here, so that one list and one planner serve every operation.
///
/// One plan serves many calls. So of the pointers, `applies` and the workspace's size may depend only on which are
/// null, which are equal, and their alignment up to 16 bytes; and of alpha and its like, on whether each is 0 or 1.
struct Rung {
  void run(const void* problem, const Context& context) const { follow(problem, context, Schedule::Purpose::run); }
  std::size_t workspace_bytes(const void* problem, const Context& context) const {
    return follow(problem, context, Schedule::Purpose::find_workspace).workspace_bytes();
  }
  /// An estimate in microseconds. Of the rungs that apply, the cheapest goes first.
  double cost(const void* problem, const Context& context) const {
    return follow(problem, context, Schedule::Purpose::find_cost).cost;
  }

  Schedule follow(const void* problem, const Context& context, Schedule::Purpose purpose) const {
    Schedule steps(context, purpose);
    schedule(problem, steps);
    return steps;
  }

  std::string_view operation;
  RungInfo info;
  std::function<Support(const void* problem, const Context&)> applies;
  std::function<void(const void* problem, Schedule&)> schedule;
};
// [rung]

template <class Problem>
using Applies = Support (*)(const Problem&, const Context&);

template <class Problem>
Support always(const Problem&, const Context&) {
  return accept;
}

template <class Problem>
Rung make_rung(RungInfo info, Applies<Problem> applies, void (*schedule)(const Problem&, Schedule&)) {
  return {Problem::operation, info,
          [=](const void* p, const Context& context) { return applies(*static_cast<const Problem*>(p), context); },
          [=](const void* p, Schedule& steps) { schedule(*static_cast<const Problem*>(p), steps); }};
}

/// The same for a schedule of one step, with no workspace and no estimate.
template <class Problem>
Rung make_rung(RungInfo info, Applies<Problem> applies, void (*run)(const Problem&, const Context&)) {
  return {Problem::operation, info,
          [=](const void* p, const Context& context) { return applies(*static_cast<const Problem*>(p), context); },
          [=](const void* p, Schedule& steps) {
            steps.add(Schedule::no_estimate, [&] { run(*static_cast<const Problem*>(p), steps.context); });
          }};
}

/// Rungs in order of preference.
using Rungs = std::vector<Rung>;

inline Rungs join(std::initializer_list<Rungs> lists) {
  Rungs all;
  for (const Rungs& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// Every rung of a tier.
namespace tier0 {
Rungs rungs();
}  // namespace tier0
namespace tier1 {
Rungs rungs();
}  // namespace tier1
namespace tier2 {
Rungs rungs();
}  // namespace tier2

}  // namespace tierdnn
