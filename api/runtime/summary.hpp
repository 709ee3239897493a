/// @file
/// What TIERDNN_SUMMARY records for `tierdnn run`: how often each problem ran, a few of its times, and what went wrong.
///
/// A record is a line with tabs between its fields. The first two are the format's version and the record's kind:
///   1  calls  COUNT  SECONDS or -  OPERATION  TIER  PLACE  RUNG  PROBLEM
///   1  refused | differs | infinity | nan  MESSAGE
///   1  handle | opened  DETAIL
/// Calls of the operation `graph` have its name for a problem. The last kinds tell how far a program got: it made a
/// handle, or it looked for the file of another cuDNN.
#pragma once

#include <cstdint>
#include <cstdio>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace tierdnn {

/// One for the whole process, which any thread may use.
class Summary {
 public:
  /// Null unless TIERDNN_SUMMARY names a file. Refuses one that cannot be written.
  static Summary* get();

  /// Counts a call, given as the fields from OPERATION on. Returns whether to time it. Timing waits for the GPU, so
  /// only a problem's 1st, 2nd, 4th, 8th... calls are timed, and a long run goes at its usual speed.
  bool count(const std::string& call);
  /// Writes the calls that have been counted since the last record, with the time of one of them.
  void write(const std::string& call, std::optional<double> seconds);
  /// Counts one execution of the graph that has this name in TIERDNN_GRAPHS's folder, if there is a summary.
  static void count_graph(const std::string& name);
  /// Records what went wrong, if there is a summary and the memory to do it.
  static void note(std::string_view kind, std::string_view message) noexcept;
  /// Writes every count that is still held back.
  void flush();

 private:
  struct Counts {
    std::uint64_t all = 0, unwritten = 0;
  };

  explicit Summary(std::FILE* file) : file_(file) {}
  static Summary* open();
  void write_locked(const std::string& call, Counts& counts, std::optional<double> seconds);

  std::FILE* file_;
  std::mutex mutex_;
  std::unordered_map<std::string, Counts> calls_;
};

}  // namespace tierdnn
