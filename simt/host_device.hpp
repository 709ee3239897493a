/// @file
/// The CPU as a device. Its work is done when the call returns, so streams mean nothing to it.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstring>
#include <new>
#include <utility>
#include <vector>

#include "simt/device.hpp"

namespace simt {

/// The median of five measurements, or of fewer once they add up to a tenth of a second.
inline double median_seconds(const std::function<double()>& measure) {
  std::vector<double> samples;
  for (double total = 0; samples.size() < 5 && total < 0.1; total += samples.back()) samples.push_back(measure());
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

inline double wall_seconds_for(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

class HostDevice : public Device {
 public:
  explicit HostDevice(std::string name) : name_(std::move(name)) {}

  const std::string& name() const override { return name_; }
  const DeviceProperties& properties() const override { return emulator_properties; }

  void* allocate(std::size_t bytes) override { return ::operator new(bytes, alignment); }
  void release(void* memory) noexcept override { ::operator delete(memory, alignment); }
  bool owns(const void*) const override { return false; }
  bool can_reach(const void*) const override { return true; }

  void copy(Stream, void* to, const void* from, Rows rows) override {
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::size_t offset = row * rows.pitch;
      std::memmove(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset, rows.bytes);
    }
  }
  void fill(Stream, void* to, unsigned char byte, std::size_t bytes) override { std::memset(to, byte, bytes); }
  void synchronize(Stream) override {}
  bool capturing(Stream) const override { return false; }

  double seconds_for(Stream, const std::function<void()>& work) override { return wall_seconds_for(work); }
  double typical_seconds_for(Stream, const std::function<void()>& work) override {
    return median_seconds([&] { return wall_seconds_for(work); });
  }

 private:
  static constexpr std::align_val_t alignment{allocation_alignment};
  std::string name_;
};

}  // namespace simt
