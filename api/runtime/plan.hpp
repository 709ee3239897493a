/// @file
/// Deciding how a problem will run, once for any number of calls.
#pragma once

#include <cstdint>
#include <optional>

#include "api/contract/rung.hpp"
#include "api/operations/common/any_problem.hpp"

namespace tierdnn {

class Handle;

/// For a size query, where the caller will provide whatever is asked for.
inline constexpr std::size_t unlimited = SIZE_MAX;

/// What the caller asks of a plan.
struct Request {
  std::size_t workspace_limit = 0;
  std::optional<int> algorithm;  ///< cuDNN's `algo`, for the calls that have one.
  /// A query leaves out the program's own rungs, so that its workspace suits the rung that takes what they decline.
  bool is_query = false;
  std::string_view rung;  ///< The one that a graph's engine names, if any.

  bool operator==(const Request&) const = default;
};

// [plan]
struct Plan {
  struct Declined {
    const Rung* rung;
    const char* reason;
  };

  AnyProblem problem;  ///< Unbound: execute() supplies the pointers and the scalars.
  Request request;
  const Rung* rung = nullptr;
  std::size_t workspace_bytes = 0;
  double cost = 0;                 ///< The rung's estimate, in microseconds.
  std::vector<Declined> declined;  ///< Why the rungs ahead of it did not take the problem.
  bool reusable = true;            ///< False if a rung was asked whose answer may change.
};

/// Takes the best rung that applies and whose workspace fits. There always is one, since tiers 0 and 1 never decline.
Plan make_plan(Handle& handle, const AnyProblem& problem, const Request& request);
// [plan]

/// The same without a handle, which a graph may outlive.
Plan choose_among(const std::vector<const Rung*>& ladder, std::string_view forced_rung, const Context& context,
                  const AnyProblem& problem, const Request& request);

}  // namespace tierdnn
