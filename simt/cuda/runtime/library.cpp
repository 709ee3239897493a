#include "simt/cuda/runtime/library.hpp"

#include "simt/cuda/runtime/allocations.hpp"
#include "simt/cuda/runtime/streams.hpp"

namespace simt::cuda {

cudaError_t enqueue_library_call(const char* name, cudaStream_t stream, const std::vector<Operand>& operands,
                                 std::function<void()> work) {
  return call([&] {
    for (const Operand& operand : operands) {
      const std::string use = name + std::string("'s ") + operand.name;
      if (operand.bytes > 0 && find_whole(use + " needs", operand.data, operand.bytes) == nullptr)
        refuse(cudaErrorInvalidValue, use + " is host memory, but must be device memory");
    }
    enqueue(stream, {name, [operands, work = std::move(work)](const Task& task) {
                       for (const Operand& operand : operands) {
                         if (operand.bytes > 0) touch(task, operand.data, operand.bytes, operand.written);
                       }
                       with_device_memory(work);
                     }});
  });
}

bool is_device_memory(const void* address) {
  const Entry entry;
  const Allocation* found = find_allocation(address);
  return found != nullptr && found->is_on_device();
}

}  // namespace simt::cuda
