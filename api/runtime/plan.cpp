#include "api/runtime/plan.hpp"

#include <map>

#include "api/runtime/ladder.hpp"

namespace tierdnn {

Plan make_plan(Handle& handle, const AnyProblem& problem, const Request& request) {
  return choose_among(ladder_of(handle, problem.operation().name), handle.forced_rung, handle.context(), problem,
                      request);
}

// [choose]
Plan choose_among(const std::vector<const Rung*>& ladder, std::string_view forced_rung, const Context& context,
                  const AnyProblem& problem, const Request& request) {
  // A forced rung goes first, then the program's own, then the family that its algorithm or engine names, then the
  // rest.
  enum Turn { forced, registered, family, rest };
  const auto turn_of = [&](const Rung* rung) {
    if (rung->info.name == forced_rung) return forced;
    if (is_registered(*rung)) return registered;
    if (rung->info.name == request.rung) return family;
    return rung != ladder.back() && rung->info.algorithm == request.algorithm ? family : rest;
  };

  Plan plan{problem.unbound(), request};
  for (const Turn turn : {forced, registered, family, rest}) {
    std::multimap<double, const Rung*> by_cost;
    for (const Rung* rung : ladder) {
      if (turn_of(rung) != turn || (request.is_query && is_registered(*rung))) continue;
      if (turn == rest && rung->info.on_request) {
        plan.declined.push_back({rung, "it runs only when its name or its algorithm is given"});
        continue;
      }
      // A query is only advice, which the call itself checks again.
      if (rung->info.ask_every_call && !request.is_query) plan.reusable = false;
      if (const char* reason = rung->applies(problem.fields(), context).reason_to_decline) {
        plan.declined.push_back({rung, reason});
      } else {
        by_cost.emplace(rung->cost(problem.fields(), context), rung);
      }
    }
    for (const auto& [cost, rung] : by_cost) {
      plan.rung = rung;
      plan.cost = cost;
      plan.workspace_bytes = rung->workspace_bytes(problem.fields(), context);
      if (plan.workspace_bytes <= request.workspace_limit) return plan;
      plan.declined.push_back({rung, "the workspace is too small"});
    }
  }
  return plan;
}
// [choose]

}  // namespace tierdnn
