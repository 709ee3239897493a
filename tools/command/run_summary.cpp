#include "tools/command/run_summary.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <optional>
#include <sstream>

#include <dlfcn.h>
#include <fmt/format.h>

#include "tools/common/bad_input.hpp"
#include "tools/common/handle.hpp"

namespace tierdnn::tools {
namespace {

using Fields = std::vector<std::string>;

/// The fields that name a problem on a rung, in the records' order.
enum Field { operation, tier, place, rung, problem, field_count };

struct Usage {
  double calls = 0, seconds = 0;
};

struct Records {
  std::map<Fields, double> calls;
  std::map<Fields, std::vector<double>> samples;
  std::map<Fields, double> findings;  ///< By kind and message.
  RunCounts counts;
  std::optional<std::string> handle;  ///< If one was made: why it has no GPU, or "-".
};

/// A record that is cut short, or is of another version, is passed over.
Records read_records(const std::string& path) {
  Records records;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    Fields fields;
    std::istringstream parts(line);
    for (std::string field; std::getline(parts, field, '\t');) fields.push_back(field);
    if (fields.size() < 3 || fields[0] != "1") continue;
    if (fields[1] == "opened") {
      records.counts.cudnn_files.insert(fields[2]);
    } else if (fields[1] == "handle") {
      records.handle = fields[2];
    } else if (fields[1] != "calls") {
      ++records.findings[{fields[1], fields[2]}];
    } else if (fields.size() == 4 + field_count) {
      const Fields call(fields.begin() + 4, fields.end());
      const double count = std::strtod(fields[2].c_str(), nullptr);
      (call[operation] == "graph" ? records.counts.graphs : records.counts.problems)[call[problem]] += count;
      if (call[operation] == "graph") continue;
      records.calls[call] += count;
      if (fields[3] != "-") records.samples[call].push_back(std::strtod(fields[3].c_str(), nullptr));
    }
  }
  return records;
}

/// The lower median, since a first call also loads its kernels.
double typical(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.empty() ? 0 : samples[(samples.size() - 1) / 2];
}

/// Sums over the calls that agree in their first `fields` fields, and lists the most costly first.
Table table_by(int fields, Table table, Records& records) {
  std::map<Fields, Usage> groups;
  double total = 0;
  for (const auto& [call, count] : records.calls) {
    Usage& usage = groups[{call.begin(), call.begin() + fields}];
    const double seconds = count * typical(records.samples[call]);
    usage = {usage.calls + count, usage.seconds + seconds};
    total += seconds;
  }
  std::multimap<double, Fields, std::greater<>> by_cost;
  for (const auto& [call, usage] : groups) by_cost.emplace(usage.seconds, call);

  const bool whole_problem = fields == field_count;
  table.columns = {{"calls", "calls", Unit::count},
                   {"seconds", "time", Unit::seconds},
                   {"share", "share", Unit::percent},
                   {"tier", whole_problem ? "" : "tier", Unit::count},
                   {"runs_on", "runs on"},
                   {"rung", "rung"},
                   whole_problem ? Column{"problem", "problem"} : Column{"operation", "operation"}};
  for (const auto& [seconds, call] : by_cost) {
    const std::string runs_on = call[place] == "cpu" ? "CPU" : call[place] == "gpu" ? "GPU" : call[place];
    table.rows.push_back({groups[call].calls, seconds > 0 ? Cell(seconds) : Cell(),
                          seconds > 0 ? Cell(seconds / total) : Cell(), std::strtod(call[tier].c_str(), nullptr),
                          runs_on, call[rung], call[whole_problem ? problem : operation]});
  }
  return table;
}

std::string why_nothing_ran(const Records& records) {
  if (!records.findings.empty()) return "Every call that the program tried was refused, for the reasons above.";
  if (std::getenv("TORCH_CUDNN_V8_API_DISABLED")) {
    return "TORCH_CUDNN_V8_API_DISABLED is set, with which PyTorch keeps bfloat16 convolutions to itself.";
  }
  if (records.handle)
    return "The program made a handle, so it reached TierDNN, but it then computed nothing with cuDNN.";
  for (const std::string& file : records.counts.cudnn_files) {
    if (file.find(".so.9") != std::string::npos || file.ends_with(".so")) continue;
    return fmt::format("The program loaded {}, and TierDNN stands in only for cuDNN 9.", file);
  }
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    return "The program made no handle. NVIDIA's driver is not installed, and frameworks call cuDNN only on a GPU.";
  }
  return "The program made no handle. Its tensors may be on the CPU, it may use only layers that cuDNN lacks, such as "
         "PyTorch's linear ones, or it may link cuDNN statically.";
}

}  // namespace

RunCounts counts_of_run(const std::string& path) { return read_records(path).counts; }

void require_room_in(const std::string& path) {
  std::ofstream file(path, std::ios::app);
  file.put('\n');
  file.close();
  if (!file) reject("{}, which holds the counts of the calls, cannot be written: {}", path, std::strerror(errno));
}

Report summarise_run(const std::string& path, const std::string& verify) {
  Records records = read_records(path);
  Report report;
  if (records.calls.empty()) {
    report.notes.push_back("TierDNN ran no operation. " + why_nothing_ran(records));
  } else {
    report.tables.push_back(table_by(problem, {"rungs", "TierDNN's calls"}, records));
    Table& problems =
        report.tables.emplace_back(table_by(field_count, {"problems", "The costliest problems"}, records));
    problems.rows_in_text = 5;
    report.notes.emplace_back("Times are estimated from each problem's 1st, 2nd, 4th, 8th... call.");
    if (std::ranges::any_of(records.calls, [](const auto& entry) { return entry.first[place] == "emulated"; })) {
      report.notes.emplace_back(emulation_caveat);
    }
    if (std::ranges::all_of(records.calls, [](const auto& entry) { return entry.first[tier] == "0"; })) {
      const bool lacks_gpu = records.handle.value_or("-") != "-" && !std::getenv("TIERDNN_TIER");
      report.notes.push_back("No kernel ran, since every call was on tier 0" +
                             (lacks_gpu ? ", the default without a usable GPU: " + *records.handle + "." : "."));
    }
  }

  Table findings{
      "findings", "What went wrong", {{"count", "count", Unit::count}, {"kind", "kind"}, {"message", "message"}}};
  findings.rows_in_text = 20;
  for (const auto& [finding, count] : records.findings) {
    findings.rows.push_back({count, finding[0], finding[1]});
    report.failed |= finding[0] != "refused";  // A program may try a call, and do without it.
  }
  if (!findings.rows.empty()) report.tables.push_back(findings);
  if ((verify == "1" || verify == "once") && !report.failed && !records.calls.empty()) {
    report.notes.push_back(
        fmt::format("Verified: no {} differs from tier 0, and none makes an infinity or NaN from finite inputs.",
                    verify == "once" ? "problem's first call" : "call"));
  }
  return report;
}

}  // namespace tierdnn::tools
