/// @file
/// For the programs that check themselves. nvcc builds them too, so a run on a GPU shows that they expect the truth.
#pragma once

#include <cstdio>

inline int failures = 0;

inline void expect_equal(double got, double wanted, const char* text, int line) {
  if (got == wanted) return;
  std::printf("line %d: %s is %.17g, not %.17g\n", line, text, got, wanted);
  ++failures;
}

#define EXPECT(got, wanted) expect_equal(static_cast<double>(got), static_cast<double>(wanted), #got, __LINE__)
#define OK(call) EXPECT(call, cudaSuccess)

/// Zeroed memory that both sides may use, which is freed with its owner.
template <class T>
struct Managed {
  explicit Managed(int count) {
    OK(cudaMallocManaged(&data, count * sizeof(T)));
    for (int i = 0; i < count; ++i) data[i] = T();
  }
  Managed(const Managed&) = delete;
  ~Managed() { cudaFree(data); }

  /// Waits for the device first.
  T operator[](int i) const {
    OK(cudaDeviceSynchronize());
    return data[i];
  }

  T* data = nullptr;
};
