/// @file
/// The way from the command to the labs, whose checker is the Python package in exercises/checker.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <tierdnn.h>

namespace tierdnn::tools {

/// Becomes the checker. `argv` is the command's own, with "lab" as its second word.
[[noreturn]] void exec_lab_checker(char** argv);

/// Students' kernels in place of the library's, for `tierdnn train --use`.
class LabRungs {
 public:
  /// Builds each lab's file, or its model answer, and registers it with the handle on that tier.
  LabRungs(cudnnHandle_t handle, int tier, const std::vector<int>& labs, bool model_answers);
  LabRungs(const LabRungs&) = delete;
  LabRungs& operator=(const LabRungs&) = delete;

  /// Says how many calls each lab has taken.
  void add_notes(std::vector<std::string>& notes) const;

 private:
  int tier_;
  std::map<int, long long> calls_taken_;
};

}  // namespace tierdnn::tools
