#include "tools/command/long_job.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

namespace tierdnn::tools {
namespace {

constexpr double seconds_before_progress = 0.5, seconds_worth_announcing = 10;

std::atomic<int> caught_signal = 0;

/// A signal that is ignored, as in a shell's background job, stays so.
void on_requests_to_stop(void (*handler)(int)) {
  for (const int signal : {SIGINT, SIGTERM}) {
    if (std::signal(signal, handler) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

std::string roughly(double seconds) {
  if (seconds < 90) return fmt::format("{:.0f} s", seconds);
  return seconds < 90 * 60 ? fmt::format("{:.0f} minutes", seconds / 60) : fmt::format("{:.0f} hours", seconds / 3600);
}

/// Progress is a courtesy, so failing to write it is no error.
void say(const std::string& text) { std::fputs(text.c_str(), stderr); }

}  // namespace

LongJob::LongJob(bool json) : json_(json), watcher_([this] { watch(); }) {
  on_requests_to_stop([](int signal) { caught_signal = signal; });
}

LongJob::~LongJob() {
  on_requests_to_stop(SIG_DFL);
  {
    const std::scoped_lock lock(mutex_);
    finished_ = true;
    erase_progress();
  }
  on_finish_.notify_one();
  watcher_.join();
}

void LongJob::begin(std::string step, double seconds_left, const Report& so_far) {
  const std::scoped_lock lock(mutex_);
  step_ = std::move(step);
  so_far_ = so_far;
  expected_end_ = seconds() + seconds_left;
}

void LongJob::log(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  erase_progress();
  say(line + '\n');
}

double LongJob::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void LongJob::watch() {
  std::unique_lock lock(mutex_);
  while (!on_finish_.wait_for(lock, std::chrono::milliseconds(100), [&] { return finished_; })) {
    if (caught_signal != 0) stop(caught_signal);
    show_progress();
  }
}

void LongJob::show_progress() {
  const double now = seconds(), left = expected_end_ - now;
  // A log hears again only if the estimate has proved far too low.
  if (left > seconds_worth_announcing && expected_end_ > 2 * announced_end_) {
    erase_progress();
    say(fmt::format("tierdnn: about {} to go. Ctrl-C stops, and prints the results so far.\n", roughly(left)));
    announced_end_ = expected_end_;
  }

  winsize terminal{};
  if (now < seconds_before_progress || ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) return;
  const std::string line =
      fmt::format("[{}{}] {}", roughly(now), left >= 1 ? ", about " + roughly(left) + " to go" : "", step_);
  say('\r' + line.substr(0, terminal.ws_col > 0 ? terminal.ws_col - 1 : 79) + "\x1b[K");  // A line that wraps stays.
  shows_progress_ = true;
}

void LongJob::erase_progress() {
  if (std::exchange(shows_progress_, false)) say("\r\x1b[K");
}

/// The work goes on meanwhile in the main thread, so no destructor may run.
void LongJob::stop(int signal) {
  on_requests_to_stop(SIG_DFL);
  erase_progress();
  std::erase_if(so_far_.tables, [](const Table& table) { return table.rows.empty(); });
  so_far_.properties.push_back({"stopped_at", "", step_});
  so_far_.notes.push_back(fmt::format("Stopped after {}, at {}.", roughly(seconds()), step_));
  try {
    json_ ? so_far_.print_json() : so_far_.print_text();
    if (std::fflush(stdout) != 0) throw std::system_error(errno, std::generic_category());
  } catch (const std::exception& failure) {
    say(fmt::format("tierdnn: standard output cannot be written: {}\n", failure.what()));
  }
  _exit(128 + signal);
}

}  // namespace tierdnn::tools
