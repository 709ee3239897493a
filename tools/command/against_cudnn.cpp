#include "tools/command/against_cudnn.hpp"

#include <fmt/format.h>

#include "tools/command/long_job.hpp"
#include "tools/command/recorded_graph.hpp"
#include "tools/problems/trial.hpp"

namespace tierdnn::tools {
namespace {

struct Race {
  std::string problem;
  double calls;
  std::optional<RecordedGraph> graph;
  double ours = 0, theirs = 0;  ///< Seconds for a call, or 0 if it did not run.
  std::string remark;
};

/// A graph is timed whole, so its steps are taken out of the classic calls' counts.
std::vector<Race> races_of(const RunCounts& counts, const std::filesystem::path& folder) {
  std::vector<Race> races;
  std::map<std::string, double> classic = counts.problems;
  for (const auto& [name, calls] : counts.graphs) {
    const RecordedGraph graph(folder / (name + ".json"));
    for (const std::string& step : graph.problems) classic[step] -= calls;
    races.push_back({graph.lead, calls, graph});
  }
  for (const auto& [problem, calls] : classic) {
    if (calls > 0) races.push_back({problem, calls});
  }
  return races;
}

double seconds_on(const Library& library, const Handle& handle, const std::string& problem) {
  const Trial trial(problem, handle, library, Trial::Contents::repeated);
  double best = HUGE_VAL;
  for (const auto& way : trial.work().ways) best = std::min(best, handle.time(way));
  return best;
}

double seconds_on(const Library& library, const Handle& handle, const Race& race) {
  if (race.graph) return race.graph->seconds_on(library, handle);
  const double seconds = seconds_on(library, handle, race.problem);
  // Batch norm's two spatial modes are one to us, and share a line. With channels last, cuDNN is fast only in the
  // second.
  const std::size_t mode = race.problem.starts_with("batch_norm ") ? race.problem.find(" mode=1 ") : std::string::npos;
  if (library.is_tierdnn() || mode == std::string::npos) return seconds;
  try {
    return std::min(seconds, seconds_on(library, handle, std::string(race.problem).replace(mode, 7, " mode=2")));
  } catch (const Error&) {
    return seconds;
  }
}

/// The copy that the program itself looked for, or else the one on the library path.
std::optional<Library> find_nvidia(const RunCounts& counts) {
  for (const std::string& file : counts.cudnn_files) {
    if (!file.ends_with("/libcudnn.so.9")) continue;
    if (std::optional<Library> found = Library::nvidia(file.c_str())) return found;
  }
  return Library::nvidia();
}

void add_races(std::vector<Race> races, Report& report) {
  std::ranges::sort(races, std::greater{}, [](const Race& race) { return race.calls * race.ours; });
  Table table{"against_cudnn",
              "Against NVIDIA's cuDNN",
              {{"calls", "calls", Unit::count},
               {"seconds", "TierDNN", Unit::seconds},
               {"cudnn_seconds", "cuDNN", Unit::seconds},
               {"speedup", "speed-up", Unit::ratio},
               {"winner", "winner"},
               {"api", "API"},
               {"problem", "problem"}}};
  table.rows_in_text = 40;
  double ours = 0, theirs = 0;
  std::map<std::string, int> wins;
  for (const Race& race : races) {
    const auto cell = [](double seconds) { return seconds > 0 ? Cell(seconds) : Cell(); };
    const double speedup = race.ours > 0 ? race.theirs / race.ours : 0;
    const std::string winner = speedup == 0     ? race.remark
                               : speedup > 1.03 ? "TierDNN"
                               : speedup < 0.97 ? "cuDNN"
                                                : "tie";
    table.rows.push_back({race.calls, cell(race.ours), cell(race.theirs), cell(speedup), winner,
                          race.graph ? "graph" : "classic", race.problem});
    if (speedup == 0) continue;
    ++wins[winner];
    ours += race.calls * race.ours;
    theirs += race.calls * race.theirs;
  }
  report.tables.push_back(table);
  if (wins.empty()) return;
  report.notes.push_back(
      fmt::format("TierDNN wins {}, cuDNN wins {}, and {} are within 3%. All their calls take {:.3g} ms on TierDNN and "
                  "{:.3g} ms on cuDNN.",
                  wins["TierDNN"], wins["cuDNN"], wins["tie"], 1e3 * ours, 1e3 * theirs));
}

}  // namespace

void time_against_cudnn(const RunCounts& counts, const std::filesystem::path& graphs, bool json, Report& report) {
  std::vector<Race> races = races_of(counts, graphs);
  if (races.empty()) return;
  for (const char* name : {"TIERDNN_SUMMARY", "TIERDNN_GRAPHS", "TIERDNN_TRACE", "TIERDNN_VERIFY"}) unsetenv(name);
  const Handle handle;
  const bool on_gpu = handle.uses_gpu() && handle.tier() > 0;
  const std::optional<Library> nvidia = on_gpu ? find_nvidia(counts) : std::nullopt;
  if (nvidia) {
    report.properties.push_back({"nvidia_cudnn", "NVIDIA cuDNN", std::to_string(nvidia->version())});
  } else {
    report.notes.emplace_back(on_gpu ? "NVIDIA's cuDNN is left out, since its libcudnn.so.9 is not on the library path."
                                     : "NVIDIA's cuDNN is left out, since TierDNN did not run on a GPU.");
  }

  LongJob job(json);
  for (std::size_t i = 0; i < races.size(); ++i) {
    const double pace = i > 0 ? job.seconds() / static_cast<double>(i) : 0;
    job.begin(fmt::format("timing problem {} of {}", i + 1, races.size()), pace * static_cast<double>(races.size() - i),
              report);
    Race& race = races[i];
    try {
      race.ours = seconds_on(Library(handle), handle, race);
      if (nvidia) race.theirs = seconds_on(*nvidia, handle, race);
    } catch (const std::runtime_error& failure) {
      race.remark = race.ours > 0 ? "cuDNN declines" : std::string("not timed: ") + failure.what();
    }
  }
  add_races(std::move(races), report);
}

}  // namespace tierdnn::tools
