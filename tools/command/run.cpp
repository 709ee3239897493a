/// @file
/// `tierdnn run`: starts a cuDNN program on TierDNN.
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include <dlfcn.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tools/command/commands.hpp"
#include "tools/command/gpu_warning.hpp"
#include "tools/command/run_summary.hpp"
#include "tools/common/bad_input.hpp"

namespace tierdnn::tools {
namespace {

namespace fs = std::filesystem;

fs::path library_file() {
  Dl_info library{};
  dladdr(tierdnnGetVersion(), &library);  // The string lies in the library.
  return fs::canonical(library.dli_fname);
}

void prepend(const char* variable, const std::string& entry) {
  const char* others = std::getenv(variable);
  setenv(variable, (others && *others ? entry + ':' + others : entry).c_str(), 1);
}

/// Preloading wins over a libcudnn that the program finds by a path of its own. The folder of links serves a program
/// that has none, or that opens the library by name.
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
  setenv("TORCH_CUDNN_V8_API_DISABLED", "1", 1);
}

class TemporaryFile {
 public:
  TemporaryFile() : path_(fs::absolute(fs::temp_directory_path() / "tierdnn-run-XXXXXX")) {
    const int file = mkstemp(path_.data());
    if (file < 0) throw std::system_error(errno, std::generic_category(), path_);
    close(file);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() { unlink(path_.c_str()); }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

volatile std::sig_atomic_t running_program = 0, early_signal = 0;

/// A terminal signals the program itself, so only what another process sends us is passed on. We stay for the table.
void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
  if (running_program == 0) {
    early_signal = signal;
  } else if (origin->si_code == SI_USER) {
    kill(running_program, signal);
  }
}

/// Returns the status as `waitpid` gives it.
int run_to_its_end(std::vector<std::string> program, bool output_to_stderr) {
  struct sigaction forward{};
  forward.sa_sigaction = pass_on;
  forward.sa_flags = SA_SIGINFO | SA_RESTART;
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM}) sigaction(signal, &forward, nullptr);

  std::vector<char*> arguments(program.size() + 1);
  std::ranges::transform(program, arguments.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output_to_stderr) posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t process = 0;
  const int error = posix_spawnp(&process, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) reject("{} cannot be started: {}", program[0], std::strerror(error));

  running_program = process;
  if (early_signal != 0) kill(process, early_signal);
  int status = 0;
  if (waitpid(process, &status, 0) < 0) throw std::system_error(errno, std::generic_category(), "waiting");
  running_program = 0;
  return status;
}

}  // namespace

Report run_command(const RunOptions& options, bool json) {
  if (options.program.empty()) reject("run needs a program: tierdnn run [OPTIONS] -- PROGRAM...");
  warn_of_an_unusable_gpu();
  const TemporaryFile summary;
  require_room_in(summary.path());
  stand_in_for_cudnn();
  setenv("TIERDNN_SUMMARY", summary.path().c_str(), 1);
  if (options.tier) setenv("TIERDNN_TIER", std::to_string(*options.tier).c_str(), 1);
  if (!options.verify.empty()) setenv("TIERDNN_VERIFY", options.verify.c_str(), 1);
  if (options.trace) setenv("TIERDNN_TRACE", "1", 1);

  // Standard output holds the program's results alone, or else the JSON alone.
  const int status = run_to_its_end(options.program, json);
  if (!json) dup2(STDERR_FILENO, STDOUT_FILENO);

  require_room_in(summary.path());
  const char* verify = std::getenv("TIERDNN_VERIFY");
  Report report = summarise_run(summary.path(), verify ? verify : "");
  if (WIFSIGNALED(status)) {
    report.notes.push_back(fmt::format("The program was ended by a signal ({}), so its last calls are not counted.",
                                       strsignal(WTERMSIG(status))));
  }
  report.program_status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return report;
}

}  // namespace tierdnn::tools
