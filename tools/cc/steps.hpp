/// @file
/// The steps from a source file to a program. Each throws ToolFailed once the compiler has said what is wrong.
#pragma once

#include <filesystem>

#include "tools/cc/options.hpp"

namespace tierdnn::cc {

struct ToolFailed {};

/// An empty `output` is standard output. `target` is what a rule for make will name.
void preprocess(const Options& options, const Input& source, const std::string& output, const std::string& target);

/// `scratch` is a folder for the files in between.
void compile(const Options& options, const Input& source, const std::string& object,
             const std::filesystem::path& scratch);

void link(const Options& options, const Words& inputs, const std::string& program);
void archive(const Options& options, const Words& objects, const std::string& library);

}  // namespace tierdnn::cc
