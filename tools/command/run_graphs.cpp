#include "tools/command/run_graphs.hpp"

#include <cerrno>
#include <cstring>

#include <unistd.h>

#include "tools/command/recorded_graph.hpp"
#include "tools/common/bad_input.hpp"
#include "tools/common/process.hpp"

namespace tierdnn::tools {

void record_graphs_in(const std::filesystem::path& folder) {
  std::error_code error;
  create_directories(folder, error);
  if (error || access(folder.c_str(), W_OK | X_OK) != 0) {
    reject("{} cannot hold the graphs: {}", folder.string(), error ? error.message() : std::strerror(errno));
  }
  setenv("TIERDNN_GRAPHS", absolute(folder).c_str(), 1);
}

void draw_graphs(const std::filesystem::path& folder, const RunCounts& counts, Report& report) {
  if (counts.graphs.empty()) {
    report.notes.emplace_back("The program executed no graph, so none is drawn.");
    return;
  }
  Table table{
      "graphs",
      "The graphs",
      {{"calls", "calls", Unit::count}, {"steps", "steps", Unit::count}, {"rung", "lead rung"}, {"file", "drawing"}}};
  table.rows_in_text = 20;
  bool has_dot = true;
  for (const auto& [name, calls] : counts.graphs) {
    const std::string stem = folder / name;
    bool is_drawn = false;
    try {
      is_drawn = has_dot &&
                 run_to_its_end({"dot", "-Tsvg", "-o" + stem + ".svg", absolute(folder / name).string() + ".dot"}) == 0;
    } catch (const std::runtime_error&) {
      has_dot = false;
      report.notes.emplace_back(
          "Graphviz is not installed. Its `dot -Tsvg -O FILE` turns each .dot file into a picture.");
    }
    const RecordedGraph graph(stem + ".json");
    table.rows.push_back(
        {calls, static_cast<double>(graph.problems.size()), graph.rung, stem + (is_drawn ? ".svg" : ".dot")});
  }
  report.tables.push_back(table);
}

}  // namespace tierdnn::tools
