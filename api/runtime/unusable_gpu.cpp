#include "api/runtime/unusable_gpu.hpp"

#include <dlfcn.h>

#include "api/runtime/errors.hpp"

namespace tierdnn {
namespace {

// From the driver's interface, whose header comes only with the toolkit.
constexpr int memory_type_attribute = 2;
enum class MemoryType : unsigned { unknown, pinned, device };
using PointerGetAttribute = int(void* value, int attribute, std::uintptr_t pointer);
using StreamSynchronize = int(simt::Stream stream);

/// Null without a driver.
template <class Function>
Function* from_driver(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return reinterpret_cast<Function*>(driver ? dlsym(driver, name) : nullptr);
}

/// The driver answers with an error for memory that it does not know, and before the program has started it.
MemoryType type_of(const void* memory) {
  static auto* const ask = from_driver<PointerGetAttribute>("cuPointerGetAttribute");
  MemoryType type{};
  const bool known = memory && ask && ask(&type, memory_type_attribute, reinterpret_cast<std::uintptr_t>(memory)) == 0;
  return known ? type : MemoryType::unknown;
}

}  // namespace

void require_host_memory(const Handle& handle, const char* name, const void* memory) {
  const MemoryType type = type_of(memory);
  require_support(type != MemoryType::device, "{} is in a GPU's memory, but there is no usable GPU: {}", name,
                  handle.why_no_gpu());
  if (type == MemoryType::pinned) from_driver<StreamSynchronize>("cuStreamSynchronize")(handle.stream);
}

void require_host_memory(const Handle& handle, const std::vector<Operand>& operands, Workspace workspace) {
  for (const Operand& operand : operands) require_host_memory(handle, operand.tensor->name, operand.tensor->data);
  if (workspace.bytes > 0) require_host_memory(handle, "the workspace", workspace.data);
}

}  // namespace tierdnn
