#include "tools/cc/steps.hpp"

#include <algorithm>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>

#include "simt/front_end/refusals.hpp"
#include "simt/front_end/rewrite.hpp"
#include "toolkit.hpp"
#include "tools/common/process.hpp"

namespace tierdnn::cc {
namespace {

namespace fs = std::filesystem;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// This program is the toolkit's bin/tierdnn-cc, so the whole may be moved anywhere.
std::string in_toolkit(const std::string& name) {
  return (fs::canonical("/proc/self/exe").parent_path().parent_path() / name).lexically_normal();
}

/// The checks need the family of compiler that built them.
std::string compiler_of(const Options& options) {
  const char* usual_name = is_clang ? "clang++" : "g++";
  if (fs::is_directory(options.compiler)) return fs::path(options.compiler) / usual_name;
  if (!options.compiler.empty()) return options.compiler;
  return fs::exists(build_compiler) ? build_compiler : usual_name;
}

void run_tool(const Options& options, const Words& command) {
  if (options.is_verbose) {
    std::ranges::copy(command, std::ostream_iterator<std::string>(std::cerr, " "));
    std::cerr << '\n';
  }
  if (tools::run_to_its_end(command) != 0) throw ToolFailed();
}

/// The compiler, with the options that the preprocessor and the compiler proper must agree on.
Words compiler_for(const Options& options, Language language) {
  Words command =
      Words{compiler_of(options), "-fPIE", "-fno-strict-aliasing", "-DSIMT_PROGRAM"} + options.host_compiler;
  command.emplace_back("-Wno-unknown-pragmas");
  if (language != Language::c)
    command = command + Words{"-std=gnu++20", "-Wno-register", "-Wno-deprecated-enum-enum-conversion",
                              "-Wno-deprecated-enum-float-conversion"};
  if (language != Language::c) command.emplace_back(is_clang ? "-Wno-deprecated-volatile" : "-Wno-volatile");
  if (language == Language::cuda) {
    // nvcc only warns of a narrowing in braces, such as dim3{n, n} for an int.
    command = command + (is_clang ? Words{"-Wno-c++11-narrowing", "-fno-strict-float-cast-overflow"}
                                  : Words{"-Wno-narrowing", "-ftrack-macro-expansion=0"});
  }
  if (options.is_checked) {
    std::istringstream words(instrumentation);
    command = command + Words(std::istream_iterator<std::string>(words), {}) + Words{"-DSIMT_CHECKED"};
    if (!is_clang) command = command + Words{"-fsanitize=float-cast-overflow", "-Wno-tsan"};
  } else {
    command.push_back(options.optimisation.empty() ? options.debugs ? "-O0" : "-O1" : options.optimisation);
  }
  if (options.debugs) command.emplace_back("-g2");
  return command;
}

/// A Makefile's -I for NVIDIA's own headers is searched last, so that ours win.
Words search_options(const Options& options, const std::string& target) {
  Words words{"-isystem", in_toolkit("include"), "-isystem", in_toolkit("cudnn")};
  for (std::size_t i = 0; i < options.preprocessor.size(); ++i) {
    words.push_back(options.preprocessor[i]);
    if (words.back() == "-I" && (fs::exists(fs::path(options.preprocessor[i + 1]) / "cuda_runtime.h") ||
                                 fs::exists(fs::path(options.preprocessor[i + 1]) / "cudnn.h")))
      words.back() = "-idirafter";
  }
  const auto has = [&](const char* option) { return std::ranges::count(options.preprocessor, option) > 0; };
  if (has("-MD") || has("-MMD")) {
    if (!has("-MT")) words = words + Words{"-MQ", target};
    if (!has("-MF")) words = words + Words{"-MF", fs::path(target).replace_extension(".d")};
  }
  return words;
}

const char* name_of(Language language) { return language == Language::c ? "c" : "c++"; }

void rewrite_file(const fs::path& file) {
  std::ostringstream read;
  read << std::ifstream(file, std::ios::binary).rdbuf();
  const std::string source = read.str();
  if (const auto refusal = simt::front_end::find_refusal(source)) {
    std::cerr << refusal->file << ':' << refusal->line << ": error: " << refusal->reason << '\n';
    throw ToolFailed();
  }
  if (!(std::ofstream(file, std::ios::binary) << simt::front_end::rewrite(source) << std::flush))
    throw std::runtime_error(file.string() + " cannot be written");
}

}  // namespace

void preprocess(const Options& options, const Input& source, const std::string& output, const std::string& target) {
  Words command = compiler_for(options, source.language);
  if (source.language == Language::cuda)
    command = command + Words{"-DSIMT_KEEP_KEYWORDS", "-include", "simt_prelude.h"};
  if (!output.empty()) command = command + Words{"-o", output};
  run_tool(options,
           command + search_options(options, target) + Words{"-E", "-x", name_of(source.language), source.name});
}

void compile(const Options& options, const Input& source, const std::string& object, const fs::path& scratch) {
  const Words command =
      compiler_for(options, source.language) + Words{"-c", "-o", object, "-x", name_of(source.language)};
  if (source.language != Language::cuda)
    return run_tool(options, command + search_options(options, object) + Words{source.name});

  // Macros and headers are expanded first, so that the front end sees every launch. CUDA's keywords go only after it.
  const fs::path expanded = scratch / fs::path(source.name).filename();
  preprocess(options, source, expanded, object);
  rewrite_file(expanded);
  run_tool(options, command +
                        Words{"-undef", "-include", in_toolkit("include/simt/emulator/keywords.hpp"), "-include",
                              in_toolkit("include/simt/emulator/rewritten_macros.hpp"), expanded} +
                        (is_clang ? Words{"-Wno-gnu-line-marker", "-Wno-parentheses-equality"} : Words{}));
}

void link(const Options& options, const Words& inputs, const std::string& program) {
  const auto library = [](const std::string& name) { return in_toolkit("lib/lib" + name + ".a"); };
  Words command = Words{compiler_of(options), "-o", program} + options.host_compiler + inputs;
  // Asking for one of program.cpp's functions brings in all of it.
  command =
      command + Words{"-Wl,--wrap=__assert_fail,--undefined=__wrap___assert_fail,--start-group", library("simt_cuda")};
  if (options.is_checked) {
    command = command + Words{library("simt_cuda_checked"), library("simt_checked"), library("backtrace"), "-T",
                              in_toolkit("lib/slots.ld")};
    // The mangled names are those of new and delete.
    for (const char* function :
         {"memcpy", "memmove", "memset", "malloc", "free", "_Znwm", "_Znam", "_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"})
      command.push_back(std::string("-Wl,--wrap=") + function);
  } else {
    command.push_back(library("simt_cuda_unchecked"));
  }
  command = command + Words{library("simt_emulator"), library("boost_context"), "-Wl,--end-group", "-pthread"};
  const std::string cudnn = in_toolkit("../../libtierdnn.so");
  if (options.links_cudnn)
    command = command + Words{"-Wl,--wrap=cudnnSetStream,--as-needed", cudnn, "-Xlinker",
                              "-rpath=" + fs::path(cudnn).parent_path().string()};
  run_tool(options, command);
}

void archive(const Options& options, const Words& objects, const std::string& library) {
  fs::remove(library);
  run_tool(options, Words{"ar", "rcs", library} + objects);
}

}  // namespace tierdnn::cc
