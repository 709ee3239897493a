#include "tools/command/run_profile.hpp"

#include <deque>
#include <fstream>
#include <iomanip>

#include "tools/command/counts.hpp"
#include "tools/command/requests.hpp"

namespace tierdnn::tools {
namespace {

/// One kernel's record, as simt/cuda/runtime/profile.cpp writes it.
class KernelRecord {
 public:
  bool read(std::istream& in) {
    in >> std::quoted(name_) >> kernel.launches >> kernel.blocks >> kernel.threads >> kernel.lineCount;
    for (int i = 0; in && i < kernel.lineCount; ++i) read_line(in);
    kernel.name = name_.c_str();
    kernel.lines = lines_.data();
    return !in.fail();
  }

  tierdnnKernelProfile_t kernel{};

 private:
  void read_line(std::istream& in) {
    LineProfile& line = lines_.emplace_back();
    int event = 0;
    in >> std::quoted(files_.emplace_back()) >> line.line >> event >> line.requests >> line.lanes >> line.bytes >>
        line.transactions >> line.ideal >> line.worst.lanes >> line.worst.bytes >> line.worst.transactions >>
        line.worst.ideal;
    for (long long& offset : line.worst.offsets) in >> offset;
    line.file = files_.back().c_str();
    line.event = static_cast<tierdnnEvent_t>(event);
  }

  std::string name_;
  std::deque<std::string> files_;
  std::vector<LineProfile> lines_;
};

Table kernels_table() {
  return {"kernels",
          "Counted on the emulator",
          {{"kernel", "kernel"},
           {"launches", "launches", Unit::count},
           {"threads", "threads", Unit::count},
           {"sectors_per_request", "sectors/request", Unit::average},
           {"ideal_sectors_per_request", "ideal", Unit::average},
           {"bytes_moved", "moved", Unit::bytes},
           {"bank_conflicts", "conflicts", Unit::count},
           {"barriers", "barriers", Unit::count},
           {"atomics", "atomics", Unit::count},
           {"active_lanes", "active lanes", Unit::percent}}};
}

std::vector<Cell> kernel_row(Kernels one) {
  const Sum global = sum_where(one, is_global), shared = sum_where(one, is_shared),
            code = sum_of(one, TIERDNN_EVENT_CODE);
  return {one[0].name,
          static_cast<double>(one[0].launches),
          static_cast<double>(one[0].threads),
          ratio(global.transactions, global.requests),
          ratio(global.ideal, global.requests),
          global.transactions * sector_bytes,
          shared.transactions - shared.ideal,
          sum_of(one, TIERDNN_EVENT_BARRIER).requests,
          sum_of(one, TIERDNN_EVENT_GLOBAL_ATOMIC).lanes + sum_of(one, TIERDNN_EVENT_SHARED_ATOMIC).lanes,
          ratio(code.lanes, warp_size * code.requests)};
}

}  // namespace

void add_profile(const std::string& path, Report& report) {
  std::ifstream file(path);
  Table* summary = nullptr;
  for (KernelRecord record; record.read(file); record = {}) {
    if (summary == nullptr) summary = &report.tables.emplace_back(kernels_table());
    summary->rows.push_back(kernel_row({&record.kernel, 1}));
    report.tables.push_back(lines_table("", record.kernel));
    report.notes.push_back(verdict_on(record.kernel.name, {&record.kernel, 1}));
  }
  if (summary == nullptr) report.notes.emplace_back("There is no profile: no kernel ran, or the program was stopped.");
}

}  // namespace tierdnn::tools
