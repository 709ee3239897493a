/// @file
/// Running another program.
#pragma once

#include <string>
#include <vector>

namespace tierdnn::tools {

/// Returns the status as `waitpid` gives it, and passes signals on meanwhile. Throws if it cannot be started.
int run_to_its_end(std::vector<std::string> program, bool output_to_stderr = false);

/// That status as a shell would show it.
int shell_status(int status);

}  // namespace tierdnn::tools
