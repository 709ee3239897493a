/// @file
/// `tierdnn run --against-cudnn`: each problem and graph that a program has run, timed on both libraries.
#pragma once

#include <filesystem>

#include "tools/command/run_summary.hpp"

namespace tierdnn::tools {

/// `graphs` is the folder that TIERDNN_GRAPHS named.
void time_against_cudnn(const RunCounts& counts, const std::filesystem::path& graphs, bool json, Report& report);

}  // namespace tierdnn::tools
