/// @file
/// `tierdnn run`: builds and runs a CUDA file, or starts a cuDNN program on TierDNN.
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/command/against_cudnn.hpp"
#include "tools/command/commands.hpp"
#include "tools/command/cuda_file.hpp"
#include "tools/command/gpu_warning.hpp"
#include "tools/command/run_graphs.hpp"
#include "tools/command/run_profile.hpp"
#include "tools/command/run_summary.hpp"
#include "tools/common/bad_input.hpp"
#include "tools/common/process.hpp"
#include "tools/common/temporary_folder.hpp"

namespace tierdnn::tools {
namespace {

namespace fs = std::filesystem;

void prepend(const char* variable, const std::string& entry) {
  const char* others = std::getenv(variable);
  setenv(variable, (others && *others ? entry + ':' + others : entry).c_str(), 1);
}

/// Preloading wins over a libcudnn that the program finds by a path of its own. The folder of links serves a program
/// that has none, or that opens the library by name, and api/redirect.c one that opens it by path.
void stand_in_for_cudnn() {
  const fs::path library = library_file(), links = library.parent_path() / "tierdnn";
  if (library.string().find_first_of(":;") != std::string::npos) {
    reject("the dynamic linker cannot take {}, whose path has a colon or a semicolon", library.string());
  }
  prepend("LD_LIBRARY_PATH", links);
  const bool has_space = library.string().find(' ') != std::string::npos;  // At which LD_PRELOAD would split it.
  // NVIDIA's libcudnn_ops and its kin must not even be loaded, since they would look for their own insides in ours.
  for (const char* part :
       {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"}) {
    const fs::path file = links / fmt::format("libcudnn_{}.so.9", part);
    if (!has_space && exists(file)) prepend("LD_PRELOAD", file);
  }
  prepend("LD_PRELOAD", has_space ? library.filename() : library);
  prepend("LD_AUDIT", links / "redirect.so");
}

/// Standard output holds the program's results alone, or else the JSON alone.
Report run_and_summarise(const std::vector<std::string>& program, const RunOptions& options, bool json) {
  const TemporaryFolder folder;
  const std::string summary = folder.path() / "calls";
  require_room_in(summary);
  const auto bytes_before = fs::file_size(summary);
  setenv("TIERDNN_SUMMARY", summary.c_str(), 1);
  if (options.tier) setenv("TIERDNN_TIER", std::to_string(*options.tier).c_str(), 1);
  if (!options.verify.empty()) setenv("TIERDNN_VERIFY", options.verify.c_str(), 1);
  if (options.trace) setenv("TIERDNN_TRACE", "1", 1);
  const fs::path graphs = options.graphs.empty() ? folder.path() : fs::path(options.graphs);
  if (!options.graphs.empty() || options.against_cudnn) record_graphs_in(graphs);

  const int status = run_to_its_end(program, json);
  if (!json) dup2(STDERR_FILENO, STDOUT_FILENO);

  Report report;
  if (options.sources.empty() || fs::file_size(summary) > bytes_before) {  // Most CUDA files make no call of cuDNN.
    require_room_in(summary);
    const char* verify = std::getenv("TIERDNN_VERIFY");
    report = summarise_run(summary, verify ? verify : "");
    if (!options.graphs.empty()) draw_graphs(graphs, counts_of_run(summary), report);
    if (options.against_cudnn && !WIFSIGNALED(status)) time_against_cudnn(counts_of_run(summary), graphs, json, report);
  }
  if (WIFSIGNALED(status)) {
    report.notes.push_back(fmt::format("The program was ended by a signal ({}), so its last calls are not counted.",
                                       strsignal(WTERMSIG(status))));
  }
  report.program_status = shell_status(status);
  return report;
}

Report build_and_run(const RunOptions& options, bool json) {
  const TemporaryFolder folder;
  std::vector<std::string> program = options.program;
  program.insert(program.begin(), folder.path() / fs::path(options.sources[0]).stem().concat(".out"));
  if (const int status = build_program(options, program[0]); status != 0) return {.program_status = status};

  const std::string counts = folder.path() / "counts";
  if (options.profile) setenv("TIERDNN_PROFILE", counts.c_str(), 1);
  Report report = run_and_summarise(program, options, json);
  if (options.profile) add_profile(counts, report);
  return report;
}

}  // namespace

Report run_command(const RunOptions& options, bool json) {
  if (!options.sources.empty()) return build_and_run(options, json);
  if (options.program.empty())
    reject("run needs a program: tierdnn run FILE.cu, or tierdnn run [OPTIONS] -- PROGRAM...");
  warn_of_an_unusable_gpu();
  stand_in_for_cudnn();
  return run_and_summarise(options.program, options, json);
}

}  // namespace tierdnn::tools
