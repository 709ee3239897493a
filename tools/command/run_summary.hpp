/// @file
/// The tables that `tierdnn run` ends with.
#pragma once

#include <map>
#include <set>

#include "tools/command/report.hpp"

namespace tierdnn::tools {

/// Refuses a summary file that cannot grow: the library would lose records, or has lost some.
void require_room_in(const std::string& path);

/// Reads the records that the library has written to TIERDNN_SUMMARY. The report has failed if verifying found
/// anything. `verify` is TIERDNN_VERIFY's value.
Report summarise_run(const std::string& path, const std::string& verify);

struct RunCounts {
  std::map<std::string, double> problems, graphs;  ///< The calls of each line, and of each graph by its files' name.
  std::set<std::string> cudnn_files;               ///< Those of NVIDIA's that the program would have opened.
};

RunCounts counts_of_run(const std::string& path);

}  // namespace tierdnn::tools
