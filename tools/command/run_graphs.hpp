/// @file
/// `tierdnn run --graphs`: the library leaves each graph in Graphviz's language, and `dot` makes the pictures.
#pragma once

#include <filesystem>

#include "tools/command/run_summary.hpp"

namespace tierdnn::tools {

/// Creates the folder, and has the library write to it. Refuses one that cannot be written.
void record_graphs_in(const std::filesystem::path& folder);

void draw_graphs(const std::filesystem::path& folder, const RunCounts& counts, Report& report);

}  // namespace tierdnn::tools
