/// @file
/// What `tierdnn run` says, before the program starts, on a machine whose GPU it cannot use.
#pragma once

namespace tierdnn::tools {

/// Prints the reason on standard error, if NVIDIA's driver is installed but the GPU module does not work.
void warn_of_an_unusable_gpu();

}  // namespace tierdnn::tools
