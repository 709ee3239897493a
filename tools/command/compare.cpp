/// @file
/// `tierdnn compare` and `tierdnn bench`: problems on every rung, checked and then timed.
#include "tools/command/commands.hpp"
#include "tools/problems/comparison.hpp"

namespace tierdnn::tools {
namespace {

void add_problem(Report& report, const Handle& handle, const std::string& problem, bool with_rates,
                 const std::optional<Library>& nvidia) {
  const Comparison comparison(problem, handle, true);
  Table& table = report.tables.emplace_back(Table{"results",
                                                  problem,
                                                  {{"problem", ""},
                                                   {"tier", "tier", Unit::count},
                                                   {"rung", "rung"},
                                                   {"runs_on", "runs on"},
                                                   {"error", "error", Unit::scientific},
                                                   {"seconds", "time", Unit::seconds},
                                                   {"speedup", "speed-up", Unit::ratio}}});
  if (with_rates) {
    table.columns.push_back({"flops_per_second", "arithmetic", Unit::flop_rate});
    table.columns.push_back({"bytes_per_second", "memory", Unit::byte_rate});
  }
  table.columns.push_back({"remark", "remark"});

  const auto add_row = [&](const Cell& tier, const std::string& rung, const std::string& place,
                           const Outcome& outcome) {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{problem, tier, rung, place});
    if (outcome.declined.empty()) {
      row.insert(row.end(), {outcome.error, outcome.seconds, comparison.reference().seconds / outcome.seconds});
      if (with_rates)
        row.insert(row.end(), {comparison.flops() > 0 ? Cell(comparison.flops() / outcome.seconds) : Cell(),
                               comparison.bytes() / outcome.seconds});
    }
    row.resize(table.columns.size());
    if (!outcome.declined.empty()) row.back() = "declined: " + outcome.declined;
    if (!outcome.fault.empty()) row.back() = "DIFFERS: " + outcome.fault;
  };

  add_row(0.0, "reference", place_of(handle, 0), comparison.reference());
  for (const tierdnnRung_t& rung : comparison.rungs()) {
    const Outcome outcome = comparison.run(rung);
    report.failed |= !outcome.fault.empty();
    add_row(1.0 * rung.tier, rung.name, place_of(handle, rung.tier), outcome);
  }
  if (nvidia) add_row({}, "NVIDIA cuDNN", "GPU", comparison.run(*nvidia));
}

Report start_report(const Handle& handle) {
  Report report{.facts = {{"version", "", tierdnnGetVersion()}, {"device", "Tiers 1 and 2", handle.device_name()}}};
  if (!handle.uses_gpu()) report.notes.emplace_back(emulation_caveat);
  return report;
}

}  // namespace

Report compare_command(const std::string& problem) {
  const Handle handle;
  Report report = start_report(handle);
  add_problem(report, handle, problem, false, std::nullopt);
  return report;
}

Report bench_command(const std::vector<std::string>& problems) {
  const Handle handle;
  Report report = start_report(handle);
  report.facts.push_back({"cuda", "", std::to_string(cudnnGetCudartVersion())});
  const std::optional<Library> nvidia = handle.uses_gpu() ? Library::nvidia() : std::nullopt;
  if (nvidia) {
    report.facts.push_back({"nvidia_cudnn", "NVIDIA cuDNN", std::to_string(nvidia->version())});
  } else if (handle.uses_gpu()) {
    report.notes.emplace_back("NVIDIA's cuDNN is left out, since its libcudnn.so.9 is not on the library path.");
  }
  for (const std::string& problem : problems) add_problem(report, handle, problem, true, nvidia);
  return report;
}

}  // namespace tierdnn::tools
