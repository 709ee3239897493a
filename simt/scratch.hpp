/// @file
/// Memory for one call's intermediate results.
#pragma once

#include <cstddef>

#include "simt/device_properties.hpp"

namespace simt {

// [scratch]
/// Memory that is allocated and freed in a stream's order. It belongs to the work that the stream is given while this
/// object lives, however much later that work runs, and neither end waits for the GPU.
class Scratch {
 public:
  Scratch(Stream stream, std::size_t bytes) : stream_(stream), data_(bytes > 0 ? allocate(stream, bytes) : nullptr) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (data_) release(stream_, data_);
  }

  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  static void* allocate(Stream stream, std::size_t bytes);
  static void release(Stream stream, void* data) noexcept;

  Stream stream_;
  void* data_;
};
// [scratch]

}  // namespace simt
