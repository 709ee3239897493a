/// @file
/// Emulated kernels work on host memory.
#include "simt/emulator/observer.hpp"
#include "simt/host_device.hpp"
#include "simt/scratch.hpp"

namespace simt {
namespace {

class Emulator : public HostDevice {
 public:
  Emulator() : HostDevice("CPU emulator") {}

  void* allocate(std::size_t bytes) override {
    void* memory = HostDevice::allocate(bytes);
    if (emulator::observer) emulator::observer->allocated(memory, bytes);
    return memory;
  }

  void release(void* memory) noexcept override {
    if (emulator::observer) emulator::observer->released(memory);
    HostDevice::release(memory);
  }
};

}  // namespace

void check_launches() {}  // Here a launch that fails throws at once.

std::unique_ptr<Device> open_device() { return std::make_unique<Emulator>(); }

void* Scratch::allocate(Stream, std::size_t bytes) { return Emulator().allocate(bytes); }
void Scratch::release(Stream, void* data) noexcept { Emulator().release(data); }

}  // namespace simt
