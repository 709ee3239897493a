/// @file
/// `tierdnn profile`: what each rung's kernels do, counted on the checked emulator.
#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "tools/command/commands.hpp"
#include "tools/command/counts.hpp"
#include "tools/command/edition.hpp"
#include "tools/command/forecast.hpp"
#include "tools/command/long_job.hpp"
#include "tools/command/requests.hpp"
#include "tools/common/bad_input.hpp"
#include "tools/problems/comparison.hpp"

namespace tierdnn::tools {
namespace {

using Profile = std::unique_ptr<const tierdnnProfile_t, decltype(&tierdnnDestroyProfile)>;

Kernels kernels_of(const Profile& profile) { return {profile->kernels, profile->kernels + profile->kernelCount}; }

Table rungs_table(const std::string& problem) {
  return {"rungs",
          problem,
          {{"tier", "tier", Unit::count},
           {"rung", "rung"},
           {"sectors_per_request", "sectors/request", Unit::average},
           {"ideal_sectors_per_request", "ideal", Unit::average},
           {"bytes_moved", "moved", Unit::bytes},
           {"bytes_unavoidable", "", Unit::bytes},
           {"moved_per_unavoidable", "of unavoidable", Unit::ratio},
           {"passes_per_ideal", "bank passes", Unit::ratio},
           {"bank_conflicts", "conflicts", Unit::count},
           {"barriers", "barriers", Unit::count},
           {"atomics", "atomics", Unit::count},
           {"active_lanes", "active lanes", Unit::percent},
           {"threads_counted", "counted", Unit::percent},
           {"remark", "remark"}}};
}

std::vector<Cell> rung_row(const tierdnnRung_t& rung, const Profile& profile, double unavoidable) {
  double threads = 0, counted = 0;
  bool cut_short = false;
  for (const tierdnnKernelProfile_t& kernel : kernels_of(profile)) {
    threads += static_cast<double>(kernel.threads);
    counted += static_cast<double>(kernel.countedThreads);
    cut_short |= kernel.cutShort != 0;
  }
  const auto total = [&](double value) { return cut_short ? Cell() : Cell(value); };
  const Sum global = sum_where(kernels_of(profile), is_global), shared = sum_where(kernels_of(profile), is_shared),
            code = sum_of(kernels_of(profile), TIERDNN_EVENT_CODE);
  const double moved = global.transactions * sector_bytes;
  const double atomics = sum_of(kernels_of(profile), TIERDNN_EVENT_GLOBAL_ATOMIC).lanes +
                         sum_of(kernels_of(profile), TIERDNN_EVENT_SHARED_ATOMIC).lanes;
  std::string remark = cut_short ? "no totals: its threads were stopped early" : "";
  if (profile->libraryCalls > 0)
    remark += remark.empty() ? "library calls are not counted" : "; library calls are not counted";
  return {1.0 * rung.tier,
          rung.name,
          ratio(global.transactions, global.requests),
          ratio(global.ideal, global.requests),
          total(moved),
          unavoidable,
          total(moved / unavoidable),
          ratio(shared.transactions, shared.ideal),
          total(shared.transactions - shared.ideal),
          total(sum_of(kernels_of(profile), TIERDNN_EVENT_BARRIER).requests),
          total(atomics),
          ratio(code.lanes, warp_size * code.requests),
          ratio(counted, threads),
          remark};
}

/// Bottom of the ladder first.
std::vector<tierdnnRung_t> rungs_for(const Handle& handle, const std::string& operation,
                                     const ProfileOptions& options) {
  std::vector<tierdnnRung_t> rungs = rungs_of(handle, operation);
  if (options.rung.empty()) return rungs;

  std::string names;
  for (const tierdnnRung_t& rung : rungs) {
    if (rung.name == options.rung) return {rung};
    names += fmt::format("{}{}", names.empty() ? "" : ", ", rung.name);
  }
  reject("--rung is '{}', but the kernels of {} are in {}", options.rung, operation, names);
}

Profile take_profile(const Handle& handle, const Trial& trial, bool all_blocks) {
  check(tierdnnStartProfile(handle, all_blocks ? TIERDNN_PROFILE_ALL_BLOCKS : TIERDNN_PROFILE_SAMPLE));
  trial.work().ways.front()();
  const tierdnnProfile_t* profile = nullptr;
  check(tierdnnStopProfile(handle, &profile));
  return {profile, tierdnnDestroyProfile};
}

void save(const std::string& path, const std::string& contents) {
  std::ofstream file(path);
  file << contents;
  file.close();
  if (!file) reject("{} cannot be written: {}", path, std::strerror(errno));
}

}  // namespace

Report profile_command(const ProfileOptions& options, bool json) {
  const Handle handle;
  if (is_student_edition(handle)) reject("there is no kernel to profile: {}", only_tier_0);
  check(tierdnnSetDevice(handle, TIERDNN_DEVICE_CHECKED));
  Report report{.properties = {{"version", "", tierdnnGetVersion()},
                               {"problem", "", options.problem},
                               {"device", "Counted on", handle.device_name()}}};
  Table& summary = report.tables.emplace_back(rungs_table(options.problem));
  std::vector<Panel> panels;

  LongJob job(json);
  job.begin("filling the tensors", 0, report);
  check(tierdnnSetTier(handle, 0));
  Trial trial(options.problem, handle);  // Filling a real layer's tensors takes longer than a sample.
  const std::vector<tierdnnRung_t> rungs = rungs_for(handle, trial.work().operation, options);
  constexpr double slowing_by_checks = 100, seconds_for_a_sample = 1;
  const double whole = slowing_by_checks * seconds_on_a_cpu(trial);
  Forecast forecast(rungs.size(), options.all_blocks ? whole : std::min(whole, seconds_for_a_sample));
  for (const tierdnnRung_t& rung : rungs) {
    job.begin(fmt::format("tier {}, {}", rung.tier, rung.name), forecast.seconds_left(), report);
    const double began = job.seconds();
    check(tierdnnSetTier(handle, rung.tier));
    check(tierdnnSetRung(handle, rung.name));
    trial.plan_again();
    const Profile profile = take_profile(handle, trial, options.all_blocks);
    forecast.add_run(job.seconds() - began);
    if (handle.last_rung() != rung.name) {
      const char* reason = nullptr;
      check(tierdnnGetDeclineReason(handle, rung.name, &reason));
      std::vector<Cell>& row = summary.rows.emplace_back(std::vector<Cell>{1.0 * rung.tier, rung.name});
      row.resize(summary.columns.size());
      row.back() = fmt::format("declined: {}", reason ? reason : "");
      continue;
    }

    summary.rows.push_back(rung_row(rung, profile, trial.bytes()));
    for (const tierdnnKernelProfile_t& kernel : kernels_of(profile))
      report.tables.push_back(lines_table(rung.name, kernel));
    report.notes.push_back(verdict_on(rung.name, kernels_of(profile)));
    for (const LineProfile* line :
         {sum_where(kernels_of(profile), is_global).worst, sum_where(kernels_of(profile), is_shared).worst}) {
      if (line) panels.push_back({fmt::format("{}: {}", rung.name, place_of(*line)), line->event, line->worst});
    }
  }
  if (!options.svg.empty()) save(options.svg, draw(panels));
  return report;
}

}  // namespace tierdnn::tools
