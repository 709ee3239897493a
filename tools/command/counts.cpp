#include "tools/command/counts.hpp"

#include <fmt/format.h>

#include "tools/command/requests.hpp"

namespace tierdnn::tools {
namespace {

std::span<const LineProfile> lines_of(const tierdnnKernelProfile_t& kernel) {
  return {kernel.lines, kernel.lines + kernel.lineCount};
}

double waste(const LineProfile& line) { return line.transactions - line.ideal; }

}  // namespace

Sum sum_where(Kernels kernels, const std::function<bool(tierdnnEvent_t)>& wanted) {
  const auto badness = [](const LineProfile& line) { return std::pair(waste(line), line.transactions); };
  Sum sum;
  for (const tierdnnKernelProfile_t& kernel : kernels) {
    for (const LineProfile& line : lines_of(kernel)) {
      if (!wanted(line.event)) continue;
      sum = {sum.requests + line.requests, sum.lanes + line.lanes, sum.transactions + line.transactions,
             sum.ideal + line.ideal, sum.worst && badness(*sum.worst) >= badness(line) ? sum.worst : &line};
    }
  }
  return sum;
}

Sum sum_of(Kernels kernels, tierdnnEvent_t event) {
  return sum_where(kernels, [event](tierdnnEvent_t other) { return other == event; });
}

Table lines_table(const std::string& rung, const tierdnnKernelProfile_t& kernel) {
  Table table{"lines",
              fmt::format("{}{}, {} block{}{}{}", rung.empty() ? "" : rung + ": ", kernel.name, kernel.blocks,
                          kernel.blocks > 1 ? "s" : "",
                          kernel.launches > 1 ? fmt::format(" in {} launches", kernel.launches) : "",
                          kernel.cutShort ? ", of which only the beginning was counted" : ""),
              {{"rung", ""},
               {"kernel", ""},
               {"file", ""},
               {"line", "", Unit::count},
               {"place", "line"},
               {"event", "event"},
               {"requests", "requests", Unit::count},
               {"lanes_per_request", "lanes", Unit::average},
               {"transactions_per_request", "sectors or passes", Unit::average},
               {"ideal_per_request", "ideal", Unit::average}}};
  for (const LineProfile& line : lines_of(kernel)) {
    const bool is_access = is_global(line.event) || is_shared(line.event);
    const bool diverges = line.lanes < 0.75 * warp_size * line.requests;
    if (line.event == TIERDNN_EVENT_CODE && !diverges) continue;
    table.rows.push_back({rung, kernel.name, line.file, 1.0 * line.line, place_of(line), name_of(line.event),
                          line.requests, line.lanes / line.requests,
                          is_access ? Cell(line.transactions / line.requests) : Cell(),
                          is_access ? Cell(line.ideal / line.requests) : Cell()});
  }
  return table;
}

std::string verdict_on(const std::string& name, Kernels kernels) {
  const LineProfile* worst =
      sum_where(kernels, [](tierdnnEvent_t event) { return is_global(event) || is_shared(event); }).worst;
  if (worst == nullptr) return fmt::format("{}: it launches no kernel that touches memory.", name);
  return fmt::format("{}: {}", name, waste(*worst) > 0 ? explain(*worst) : "no access wastes a sector or a pass.");
}

}  // namespace tierdnn::tools
