#include "api/runtime/summary.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include <fmt/format.h>
#include <pthread.h>

#include "api/runtime/errors.hpp"
#include "api/runtime/trace.hpp"

namespace tierdnn {
namespace {

constexpr int format_version = 1;
constexpr const char* file_name = "TIERDNN_SUMMARY's file";

/// Never destroyed, since a program's static destructors may still call the library.
std::atomic<Summary*> current = nullptr;

[[gnu::destructor]] void flush_at_exit() try {
  if (current) current.load()->flush();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "TierDNN: %s\n", failure.what());
}

}  // namespace

Summary* Summary::open() {
  const char* path = std::getenv("TIERDNN_SUMMARY");
  if (path == nullptr || *path == '\0') return nullptr;
  static std::FILE* file = nullptr;
  file = std::fopen(path, "ae");
  if (file == nullptr) {
    refuse(CUDNN_STATUS_BAD_PARAM, "TIERDNN_SUMMARY is '{}', which cannot be written ({})", path, std::strerror(errno));
  }
  // A forked child starts afresh, or it would report its parent's calls a second time.
  pthread_atfork(nullptr, nullptr, [] { current = new Summary(file); });
  return current = new Summary(file);
}

Summary* Summary::get() {
  static const bool wanted = open() != nullptr;
  return wanted ? current.load() : nullptr;
}

bool Summary::count(const std::string& call) {
  const std::scoped_lock lock(mutex_);
  Counts& counts = calls_[call];
  ++counts.unwritten;
  return std::has_single_bit(++counts.all);
}

void Summary::write(const std::string& call, std::optional<double> seconds) {
  const std::scoped_lock lock(mutex_);
  write_locked(call, calls_[call], seconds);
}

void Summary::count_graph(const std::string& name) {
  const std::string call = "graph\t-\t-\t-\t" + name;
  if (Summary* summary = get(); summary && summary->count(call)) summary->write(call, std::nullopt);
}

void Summary::flush() {
  const std::scoped_lock lock(mutex_);
  for (auto& [call, counts] : calls_) {
    if (counts.unwritten > 0) write_locked(call, counts, std::nullopt);
  }
}

void Summary::write_locked(const std::string& call, Counts& counts, std::optional<double> seconds) {
  const std::string time = seconds ? fmt::to_string(*seconds) : "-";
  write_line(file_, file_name, fmt::format("{}\tcalls\t{}\t{}\t{}", format_version, counts.unwritten, time, call));
  counts.unwritten = 0;
}

void Summary::note(std::string_view kind, std::string_view message) noexcept try {
  const Summary* summary = get();
  if (summary == nullptr) return;
  std::string one_field(message);
  std::ranges::replace_if(one_field, [](char c) { return c == '\n' || c == '\t'; }, ' ');
  write_line(summary->file_, file_name, fmt::format("{}\t{}\t{}", format_version, kind, one_field));
} catch (const std::exception&) {
  return;  // The caller has the failure that matters.
}

}  // namespace tierdnn
