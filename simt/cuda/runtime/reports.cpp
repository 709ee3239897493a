#include "simt/cuda/runtime/reports.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>

namespace simt::cuda {
namespace {

/// Never destroyed, like all of the runtime's state: a program's static destructors may still call it.
std::set<std::string>& reported_lines() {
  static auto& lines = *new std::set<std::string>;
  return lines;
}

/// Such as "  vecadd.cu:12 | c[i] = 0;", or nothing if the file is no longer there.
std::string quote(const checked::SourceLine& line) {
  std::ifstream file(line.file);
  std::string text;
  for (int number = 0; number < line.number && file; ++number) std::getline(file, text);
  text.erase(0, text.find_first_not_of(" \t")).erase(text.find_last_not_of(" \t\r") + 1);
  return file && !text.empty() ? "\n  " + text_of(&line) + " | " + text : "";
}

checked::Fault fault_at(const std::string& mistake, Place place) {
  if (place == nullptr) return {checked::Mistake::on_host, mistake};
  return {checked::Mistake::on_host, mistake + "\n  at " + text_of(place), *place};
}

[[noreturn]] void leave(int status) {
  std::cout.flush();
  std::fflush(nullptr);
  std::_Exit(status);
}

void print(const checked::Fault& fault) {
  if (throws_mistakes) throw fault;
  if (!reported_lines().insert(text_of(&fault.line)).second) return;
  const bool has_two_lines = text_of(&fault.other_line) != text_of(&fault.line);
  remark("error: " + (fault.what() + (has_two_lines ? quote(fault.other_line) : "")) + quote(fault.line));
}

}  // namespace

std::string text_of(Place place) {
  if (place == nullptr) return "an unknown line";
  return std::filesystem::path(place->file).filename().string() + ':' + std::to_string(place->number);
}

void remark(const std::string& text) {
  std::fflush(stdout);  // So that it follows what the program has printed, where both go to one file.
  std::fprintf(stderr, "tierdnn: %s\n", text.c_str());
}

void report(const checked::Fault& fault) {
  if (is_checked || throws_mistakes) print(fault);
}

void report(const std::string& mistake, Place place) { report(fault_at(mistake, place)); }

void report_and_stop(const checked::Fault& fault) {
  reported_lines().clear();
  print(fault);
  leave(1);
}

void report_and_stop(const std::string& mistake, Place place) { report_and_stop(fault_at(mistake, place)); }

void fail_if_reported(int status) {
  if (status != 0 || reported_lines().empty()) return;
  remark("the program has failed, because of the errors above");
  leave(1);
}

}  // namespace simt::cuda
