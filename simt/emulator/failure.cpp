#include "simt/emulator/failure.hpp"

#include <cstdint>

#include "simt/emulator/observer.hpp"
#include "simt/emulator/rewritten.hpp"

namespace simt::emulator {
namespace {

bool within(dim3 size, dim3 limit) {
  return size.x > 0 && size.y > 0 && size.z > 0 && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

}  // namespace

std::string text_of(uint3 index) {
  return '(' + std::to_string(index.x) + "," + std::to_string(index.y) + "," + std::to_string(index.z) + ")";
}

std::string why_refused(dim3 grid, dim3 block, std::size_t shared_bytes) {
  const std::string refusal = "a GPU would refuse ";
  if (!within(grid, {INT32_MAX, 65535, 65535})) {
    return refusal + "a grid of " + text_of({grid.x, grid.y, grid.z}) +
           ": the limits are 1 to (2147483647,65535,65535)";
  }
  if (!within(block, {1024, 1024, 64}) || block.x * block.y * block.z > max_threads_per_block) {
    return refusal + "a block of " + text_of({block.x, block.y, block.z}) +
           ": it holds 1 to 1024 threads, at most 64 along z";
  }
  if (shared_bytes > emulator_properties.shared_bytes_per_block) {
    return refusal + std::to_string(shared_bytes) + " bytes of shared memory: the limit is " +
           std::to_string(emulator_properties.shared_bytes_per_block);
  }
  return "";
}

void trap() {
  if (observer) observer->leave_kernel(SIMT_CALLER());
  fail({Failure::trap, "thread " + text_of(threadIdx) + " of block " + text_of(blockIdx) + " called __trap()"});
}

void require_bounds(unsigned most_threads, unsigned, unsigned) {
  const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
  if (threads <= most_threads) return;
  if (observer) observer->leave_kernel(SIMT_CALLER());
  fail({Failure::past_bounds, "a GPU would refuse a block of " + std::to_string(threads) +
                                  " threads: the kernel's __launch_bounds__ allow " + std::to_string(most_threads)});
}

}  // namespace simt::emulator
