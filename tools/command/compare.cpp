/// @file
/// `tierdnn compare` and `tierdnn bench`: problems on every rung, checked and then timed.
#include <map>

#include <fmt/format.h>

#include "tools/command/commands.hpp"
#include "tools/command/edition.hpp"
#include "tools/command/forecast.hpp"
#include "tools/command/long_job.hpp"
#include "tools/problems/comparison.hpp"

namespace tierdnn::tools {
namespace {

/// Marks the chosen rungs' rows, unless they have something worse to say.
void remark_on(Table& table, const Comparison::Choices& choices) {
  for (std::vector<Cell>& row : table.rows) {
    const bool by_rule = row[2] == Cell(choices.by_rule), by_find = row[2] == Cell(choices.by_find);
    if (row.back() != Cell() || !(by_rule || by_find)) continue;
    row.back() = !by_rule ? "Find's choice" : by_find ? "the rule's choice, and Find's" : "the rule's choice";
  }
}

/// Fills a report with a table for each problem, and keeps the user told meanwhile.
class Comparing {
 public:
  Comparing(std::size_t problems, bool is_bench, int reference_tier, bool json)
      : problems_(problems), is_bench_(is_bench), reference_tier_(reference_tier), job_(json) {
    report.properties = {{"version", "", tierdnnGetVersion()}, {"device", "Tiers 1 and 2", handle.device_name()}};
    if (is_student_edition(handle)) {
      report.notes.push_back(fmt::format("There is nothing to compare: {}.", only_tier_0));
    } else if (!handle.uses_gpu()) {
      report.notes.emplace_back(emulation_caveat);
    }
  }

  /// Returns the time of the rule's choice over that of Find's, if there is a Find.
  std::optional<double> add(const std::string& problem, const std::optional<Library>& nvidia) {
    ++started_;
    const double problem_began = job_.seconds();
    begin("filling the tensors", 0);
    Forecast forecast(0, 0);
    double find_seconds = 0;
    const auto announce = [&](const Trial& trial) {
      // Each rung is set up, checked and then timed. On a GPU only the first costs anything.
      const double set_up = job_.seconds() - problem_began, pass = seconds_on_a_cpu(trial);
      forecast = {rungs_of(handle, trial.work().operation).size(), set_up + (handle.uses_gpu() ? 0 : 2 * pass)};
      if (is_bench_ && trial.work().has_find) find_seconds = forecast.seconds_left() / 4;
      const double reference_seconds = reference_tier_ == 1 && handle.uses_gpu() ? 0 : 2 * pass;
      begin(fmt::format("tier {}", reference_tier_), reference_seconds + forecast.seconds_left() + find_seconds);
    };
    const Comparison comparison(problem, handle, true, announce, reference_tier_);
    Table& table = report.tables.emplace_back(empty_table(problem));
    add_row(table, 1.0 * reference_tier_, reference_tier_ == 0 ? "reference" : "naive",
            place_of(handle, reference_tier_), comparison.reference(), comparison);

    std::map<std::string, double> seconds{{"naive", comparison.reference().seconds}};
    for (const tierdnnRung_t& rung : comparison.rungs()) {
      begin(fmt::format("tier {}, {}", rung.tier, rung.name), forecast.seconds_left() + find_seconds);
      const double began = job_.seconds();
      const Outcome outcome = comparison.run(rung);
      forecast.add_run(job_.seconds() - began);
      seconds[rung.name] = outcome.seconds;
      report.failed |= !outcome.fault.empty();
      add_row(table, 1.0 * rung.tier, rung.name, place_of(handle, rung.tier), outcome, comparison);
    }
    if (nvidia) {
      begin("NVIDIA's cuDNN", 0);
      add_row(table, {}, "NVIDIA cuDNN", "GPU", comparison.run(*nvidia), comparison);
    }
    if (!is_bench_ || handle.rungs().back().tier != 2) return std::nullopt;

    begin("the choice of rung", find_seconds);
    const Comparison::Choices choices = comparison.choices();
    remark_on(table, choices);
    if (choices.by_find.empty()) return std::nullopt;
    return seconds.at(choices.by_rule) / seconds.at(choices.by_find);
  }

  const Handle handle;
  Report report;

 private:
  /// The problems to come are taken to be like those so far.
  void begin(const std::string& step, double seconds_left_in_problem) {
    const double per_problem = (job_.seconds() + seconds_left_in_problem) / static_cast<double>(started_);
    job_.begin(problems_ > 1 ? fmt::format("problem {} of {}, {}", started_, problems_, step) : step,
               seconds_left_in_problem + per_problem * static_cast<double>(problems_ - started_), report);
  }

  Table empty_table(const std::string& problem) const {
    Table table{"results",
                problem,
                {{"problem", ""},
                 {"tier", "tier", Unit::count},
                 {"rung", "rung"},
                 {"runs_on", "runs on"},
                 {"error", "error", Unit::scientific},
                 {"seconds", "time", Unit::seconds},
                 {"speedup", "speed-up", Unit::ratio}}};
    if (is_bench_) {
      table.columns.push_back({"flops_per_second", "arithmetic", Unit::flop_rate});
      table.columns.push_back({"bytes_per_second", "memory", Unit::byte_rate});
    }
    table.columns.push_back({"remark", "remark"});
    return table;
  }

  void add_row(Table& table, const Cell& tier, const std::string& rung, const std::string& place,
               const Outcome& outcome, const Comparison& comparison) const {
    std::vector<Cell>& row = table.rows.emplace_back(std::vector<Cell>{table.title, tier, rung, place});
    if (outcome.declined.empty()) {
      row.insert(row.end(), {outcome.error, outcome.seconds, comparison.reference().seconds / outcome.seconds});
      if (is_bench_)
        row.insert(row.end(), {comparison.flops() > 0 ? Cell(comparison.flops() / outcome.seconds) : Cell(),
                               comparison.bytes() / outcome.seconds});
    }
    row.resize(table.columns.size());
    if (!outcome.declined.empty()) row.back() = "declined: " + outcome.declined;
    if (!outcome.fault.empty()) row.back() = "DIFFERS: " + outcome.fault;
  }

  const std::size_t problems_;
  const bool is_bench_;
  const int reference_tier_;
  std::size_t started_ = 0;
  LongJob job_;
};

}  // namespace

Report compare_command(const std::string& problem, bool json) {
  Comparing comparing(1, false, 0, json);
  comparing.add(problem, std::nullopt);
  return comparing.report;
}

Report bench_command(const std::vector<std::string>& problems, int reference_tier, bool json) {
  Comparing comparing(problems.size(), true, reference_tier, json);
  const Handle& handle = comparing.handle;
  Report& report = comparing.report;
  report.properties.push_back({"cuda", "", std::to_string(cudnnGetCudartVersion())});
  const std::optional<Library> nvidia = handle.uses_gpu() ? Library::nvidia() : std::nullopt;
  if (nvidia) {
    report.properties.push_back({"nvidia_cudnn", "NVIDIA cuDNN", std::to_string(nvidia->version())});
  } else if (handle.uses_gpu()) {
    report.notes.emplace_back("NVIDIA's cuDNN is left out, since its libcudnn.so.9 is not on the library path.");
  }

  double sum = 0;
  int count = 0;
  for (const std::string& problem : problems) {
    if (const std::optional<double> ratio = comparing.add(problem, nvidia)) sum += *ratio, ++count;
  }
  if (count > 0) {
    report.notes.push_back(
        fmt::format("On average, the rule's choice took {:.2f} times as long as Find's.", sum / count));
  }
  return report;
}

}  // namespace tierdnn::tools
