/// @file
/// Building a user's CUDA files: with tools/cc for the emulator, or with nvcc for a GPU.
#pragma once

#include <filesystem>
#include <string>

#include "tools/command/commands.hpp"

namespace tierdnn::tools {

/// libtierdnn.so, beside which the toolkit and the links to it lie.
std::filesystem::path library_file();

/// For `tierdnn cc ...`, whose arguments are not for us to parse.
[[noreturn]] void exec_cuda_compiler(char** argv);

/// Returns the compiler's status.
int build_program(const RunOptions& options, const std::string& program);

}  // namespace tierdnn::tools
