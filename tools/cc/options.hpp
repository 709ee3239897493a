/// @file
/// Reads a command line that was written for nvcc.
#pragma once

#include <string>
#include <vector>

namespace tierdnn::cc {

using Words = std::vector<std::string>;

enum class Language { cuda, cpp, c, object };

/// A file, or else a word for the linker, which must keep its place among the files.
struct Input {
  std::string name;
  Language language;
};

struct Options {
  enum class Goal { program, objects, preprocessed, dependencies, archive, help, version } goal = Goal::program;
  std::vector<Input> inputs;
  std::string output;
  std::string compiler;      ///< Empty for the one that built TierDNN.
  std::string optimisation;  ///< Such as "-O3", or empty.
  Words preprocessor;        ///< Such as -I and -D.
  Words host_compiler;       ///< What -Xcompiler gives, and warnings.
  bool is_checked = true, debugs = false, links_cudnn = false, runs = false, is_verbose = false;
};

/// Throws std::runtime_error for a line that makes no sense.
Options read_options(const Words& arguments);

extern const char* const usage;

}  // namespace tierdnn::cc
