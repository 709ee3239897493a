#include "api/runtime/unusable_gpu.hpp"

#include <dlfcn.h>

#include "api/runtime/errors.hpp"

namespace tierdnn {
namespace {

// From the driver's interface, whose header comes only with the toolkit.
constexpr int memory_type_attribute = 2;
constexpr unsigned device_memory_type = 2;
using PointerGetAttribute = int(void* value, int attribute, std::uintptr_t pointer);

/// The driver answers with an error for memory that it does not know, and before the program has started it.
bool is_gpu_memory(const void* memory) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  static auto* const ask =
      reinterpret_cast<PointerGetAttribute*>(driver ? dlsym(driver, "cuPointerGetAttribute") : nullptr);
  unsigned type = 0;
  return ask != nullptr && ask(&type, memory_type_attribute, reinterpret_cast<std::uintptr_t>(memory)) == 0 &&
         type == device_memory_type;
}

}  // namespace

void require_host_memory(const Handle& handle, const char* name, const void* memory) {
  require_support(memory == nullptr || !is_gpu_memory(memory),
                  "{} is in a GPU's memory, but there is no usable GPU: {}", name, handle.why_no_gpu());
}

void require_host_memory(const Handle& handle, const std::vector<Operand>& operands, Workspace workspace) {
  for (const Operand& operand : operands) require_host_memory(handle, operand.tensor->name, operand.tensor->data);
  if (workspace.bytes > 0) require_host_memory(handle, "the workspace", workspace.data);
}

}  // namespace tierdnn
