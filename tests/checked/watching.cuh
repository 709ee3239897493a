/// @file
/// Launches a kernel on the checked emulator with an input and an output.
#pragma once

#include <array>
#include <fstream>
#include <numeric>

#include <doctest/doctest.h>

#include "simt/async_copy.cuh"
#include "simt/checked/checked.hpp"
#include "simt/mma.cuh"

namespace simt::checked::tests {

inline constexpr int elements = 4096;

using Kernel = void (*)(const float* x, float* y);

struct Shape {
  dim3 grid = 1, block = 32;
  std::size_t shared_bytes = 0;
};

inline std::string text_of(const SourceLine& line) {
  std::ifstream file(line.file);
  std::string text;
  for (int i = 0; i < line.number; ++i) std::getline(file, text);
  return text;
}

/// x counts from 1, and y starts as zeros. Returns y.
inline std::vector<float> run(Kernel kernel, Shape shape, Profile* profile = nullptr,
                              std::int64_t step_limit = default_step_limit) {
  struct alignas(256) {
    std::array<float, elements> x, gap, y, last_gap;
  } memory{};
  std::iota(memory.x.begin(), memory.x.end(), 1.0F);
  float *x = memory.x.data(), *y = memory.y.data();
  // [watch]
  const auto work = [&] {
    launch(kernel, shape.grid, shape.block, shape.shared_bytes, nullptr, x, y);  // here
  };
  watch({{{"x", x, sizeof(memory.x), false}, {"y", y, sizeof(memory.y)}}, profile, step_limit}, work);
  // [watch]
  return {memory.y.begin(), memory.y.end()};
}

}  // namespace simt::checked::tests
