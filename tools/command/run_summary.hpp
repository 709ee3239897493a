/// @file
/// The tables that `tierdnn run` ends with.
#pragma once

#include "tools/command/report.hpp"

namespace tierdnn::tools {

/// Reads the records that the library has written to TIERDNN_SUMMARY. The report has failed if verifying found
/// anything.
Report summarise_run(const std::string& path, bool verified);

}  // namespace tierdnn::tools
