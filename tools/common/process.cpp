#include "tools/common/process.hpp"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <system_error>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace tierdnn::tools {
namespace {

volatile std::sig_atomic_t running_program = 0, early_signal = 0;

/// A terminal signals the program itself, so only what another process sends us is passed on. We stay to tidy up.
void pass_on(int signal, siginfo_t* origin, void* /*context*/) {
  if (running_program == 0) {
    early_signal = signal;
  } else if (origin->si_code == SI_USER) {
    kill(running_program, signal);
  }
}

}  // namespace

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
  if (error != 0) throw std::runtime_error(program[0] + " cannot be started: " + std::strerror(error));

  running_program = process;
  if (early_signal != 0) kill(process, early_signal);
  int status = 0;
  if (waitpid(process, &status, 0) < 0) throw std::system_error(errno, std::generic_category(), "waiting");
  running_program = 0;
  return status;
}

int shell_status(int status) { return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status); }

}  // namespace tierdnn::tools
