/// @file
/// For a command that may take long: says about how long, shows progress on a terminal, and lets Ctrl-C stop it with
/// the results so far. One emulated kernel can run for minutes, so a second thread does all three.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "tools/command/report.hpp"

namespace tierdnn::tools {

class LongJob {
 public:
  explicit LongJob(bool json);
  LongJob(const LongJob&) = delete;
  LongJob& operator=(const LongJob&) = delete;
  ~LongJob();

  /// Names the step that begins, and gives the report to print if it is interrupted.
  /// `seconds_left` is for the whole job, and 0 if there is no telling yet.
  void begin(std::string step, double seconds_left, const Report& so_far);
  /// Prints a line that stays, on standard error.
  void log(const std::string& line);
  /// Since the job began.
  double seconds() const;

 private:
  void watch();
  void show_progress();
  void erase_progress();
  [[noreturn]] void stop(int signal);

  const bool json_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::condition_variable on_finish_;
  bool finished_ = false, shows_progress_ = false;
  std::string step_ = "starting";
  Report so_far_;
  double expected_end_ = 0, announced_end_ = 0;  ///< In seconds since the job began.
  std::thread watcher_;
};

}  // namespace tierdnn::tools
