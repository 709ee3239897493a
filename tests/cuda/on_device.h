/// @file
/// For the programs that test the libraries: an array in device memory, and its comparison.
#pragma once

#include <cmath>
#include <cstdio>
#include <vector>

#include "expect.h"

#define REQUIRE(...) expect_equal((__VA_ARGS__), true, #__VA_ARGS__, __LINE__)

template <class T>
struct OnDevice {
  explicit OnDevice(const std::vector<T>& values) : count(values.size()) {
    cudaMalloc(&data, count * sizeof(T));
    cudaMemcpy(data, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  }
  OnDevice(std::initializer_list<T> values) : OnDevice(std::vector<T>(values)) {}
  OnDevice(const OnDevice&) = delete;
  ~OnDevice() { cudaFree(data); }

  operator T*() const { return data; }

  std::vector<T> read() const {
    std::vector<T> values(count);
    cudaMemcpy(values.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost);
    return values;
  }

  bool holds(const std::vector<double>& expected, double tolerance = 0) const {
    const std::vector<T> values = read();
    bool same = expected.size() == count;
    for (size_t i = 0; same && i < count; ++i)
      same = std::abs(static_cast<double>(values[i]) - expected[i]) <= tolerance;
    for (size_t i = 0; !same && i < count && i < 16; ++i) std::printf("%.10g ", static_cast<double>(values[i]));
    return same;
  }

  T* data = nullptr;
  size_t count;
};
