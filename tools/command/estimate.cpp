/// @file
/// `tierdnn estimate`: what each rung's model expects on an H100, and which rung that would choose. Nothing runs.
#include <cmath>

#include "tools/command/commands.hpp"
#include "tools/problems/comparison.hpp"

namespace tierdnn::tools {
namespace {

/// Plans the trial's call with this rung forced, or none. Returns the rung that would take it.
std::string rung_that_takes(Trial& trial, const Handle& handle, const char* forced) {
  check(tierdnnSetRung(handle, forced));
  trial.plan_again();
  trial.work().ways.front()();
  return handle.last_rung();
}

Table estimates_for(const std::string& problem, const Handle& handle) {
  Table table{"estimates",
              problem,
              {{"problem", ""},
               {"tier", "tier", Unit::count},
               {"rung", "rung"},
               {"seconds", "estimate", Unit::seconds},
               {"workspace_bytes", "workspace", Unit::bytes},
               {"remark", "remark"}}};
  Trial trial(problem, handle, Library(handle), Trial::Contents::none);
  const std::string chosen = rung_that_takes(trial, handle, nullptr);
  for (const tierdnnRung_t& rung : rungs_of(handle, trial.work().operation)) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{problem, 1.0 * rung.tier, rung.name});
    if (rung_that_takes(trial, handle, rung.name) == rung.name) {
      double seconds = 0;
      std::size_t bytes = 0;
      check(tierdnnGetLastEstimate(handle, &seconds, &bytes));
      row.insert(row.end(), {std::isfinite(seconds) ? Cell(seconds) : Cell(), static_cast<double>(bytes),
                             rung.name == chosen ? Cell("the rule's choice") : Cell()});
    } else {
      const char* reason = nullptr;
      check(tierdnnGetDeclineReason(handle, rung.name, &reason));
      row.insert(row.end(), {Cell(), Cell(), std::string("declined: ") + (reason ? reason : "")});
    }
  }
  return table;
}

}  // namespace

Report estimate_command(const std::vector<std::string>& problems) {
  const Handle handle;
  check(tierdnnSetDevice(handle, TIERDNN_DEVICE_EMULATOR));
  handle.set_tier(2);
  check(tierdnnSetDryRun(handle, 1));
  Report report{.properties = {{"version", "", tierdnnGetVersion()}, {"device", "Estimated for", "NVIDIA H100 SXM"}},
                .notes = {"These are models, not measurements. Rungs without one come last, in their ladder's order."}};
  for (const std::string& problem : problems) report.tables.push_back(estimates_for(problem, handle));
  return report;
}

}  // namespace tierdnn::tools
