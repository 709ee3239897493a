/// @file
/// Calls a lab's function on a GPU, and times it as `tierdnn bench` would.
#include "exercises/runner/runner.hpp"
#include "simt/device.hpp"

namespace lab {

Measurements run(Mode mode, std::vector<Buffer>& buffers, const std::function<void()>& work, bool) {
  static const std::unique_ptr<simt::Device> gpu = simt::open_device();
  std::vector<simt::Allocation> memory;
  for (Buffer& buffer : buffers) {
    buffer.on_device = memory.emplace_back(allocate(*gpu, buffer.contents.size())).get();
    gpu->copy(nullptr, buffer.on_device, buffer.contents.data(), {buffer.contents.size()});
  }
  work();
  for (Buffer& buffer : buffers) {
    if (buffer.written) gpu->copy(nullptr, buffer.contents.data(), buffer.on_device, {buffer.contents.size()});
  }
  gpu->synchronize(nullptr);
  return {.seconds = mode == Mode::time ? gpu->typical_seconds_for(nullptr, work) : 0};
}

}  // namespace lab
