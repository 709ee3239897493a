/// @file
/// For a lab's rungs.cpp, which puts its functions behind the library's operations for `tierdnn train --use`.
#pragma once

#include <string>
#include <vector>

#include <tierdnn/rungs.h>

namespace lab {

/// Packed NCHW floats. Calls with any other tensors are declined before a lab sees them.
struct Tensor {
  int size() const { return N * C * H * W; }

  int N, C, H, W;
  float* data;
};

class Call {
 public:
  explicit Call(const tierdnnCall_t& call) : call_(call) {}

  Tensor operator[](const std::string& name) const;
  /// Empty if the problem's line leaves the option out.
  std::string word(const std::string& key) const;
  /// An option with one number, or with the same for each axis. NaN if they differ.
  float number(const std::string& key, float otherwise) const;
  /// Whether alpha is 1 and beta 0.
  bool overwrites() const { return number("alpha", 1) == 1 && number("beta", 0) == 0; }

 private:
  const tierdnnCall_t& call_;
};

struct Rung {
  const char* operation;
  bool (*applies)(const Call&);
  void (*run)(const Call&);
};

/// Each rungs.cpp defines it.
std::vector<Rung> rungs();

}  // namespace lab
