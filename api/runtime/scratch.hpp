/// @file
/// The handle's own memory for tier 2's partial sums.
#pragma once

#include <algorithm>
#include <array>

#include "api/contract/rung.hpp"
#include "simt/device.hpp"

namespace tierdnn {

/// A program may move one handle between streams whose work overlaps, so each recent stream has a part to itself.
/// All of it is allocated at once, since a later call may be under graph capture.
class Scratch {
 public:
  explicit Scratch(simt::Device& device) : memory_(simt::allocate(device, streams * Context::scratch_bytes)) {
    for (std::size_t i = 0; i < streams; ++i) parts_[i].data = memory_.get() + i * Context::scratch_bytes;
  }

  /// A stream that has no part takes the one that has gone unused for longest.
  void* part_for(simt::Stream stream) {
    const auto found = std::ranges::find(parts_.begin(), parts_.end() - 1, stream, &Part::stream);
    std::rotate(parts_.begin(), found, found + 1);
    parts_.front().stream = stream;
    return parts_.front().data;
  }

 private:
  static constexpr std::size_t streams = 4;

  struct Part {
    simt::Stream stream = nullptr;
    void* data = nullptr;
  };

  simt::Allocation memory_;
  std::array<Part, streams> parts_;  // The latest first.
};

}  // namespace tierdnn
