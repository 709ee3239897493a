/// @file
/// Shows the counts that a checked program has left in the file that TIERDNN_PROFILE named.
#pragma once

#include <string>

#include "tools/command/report.hpp"

namespace tierdnn::tools {

void add_profile(const std::string& path, Report& report);

}  // namespace tierdnn::tools
