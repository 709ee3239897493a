#include "python/native/gpu.hpp"

#include <map>
#include <string>

#include <dlfcn.h>

#include "api/include/tierdnn/error.hpp"

namespace tierdnn::python {
namespace {

/// Null without a driver. Its header comes only with the toolkit.
template <class... Arguments>
auto driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  return reinterpret_cast<int (*)(Arguments...)>(driver ? dlsym(driver, name) : nullptr);
}

}  // namespace

int current_gpu() {
  static const auto get_device = driver_function<int*>("cuCtxGetDevice");
  int gpu = 0;
  return get_device && get_device(&gpu) == 0 ? gpu : 0;
}

OnGpu::OnGpu(int gpu) {
  static const auto retain = driver_function<void**, int>("cuDevicePrimaryCtxRetain");
  static const auto push = driver_function<void*>("cuCtxPushCurrent_v2");
  static std::map<int, void*> contexts;  // The GIL guards it.
  static const auto get_current = driver_function<void**>("cuCtxGetCurrent");
  void *&context = contexts[gpu], *current = nullptr;
  if (context && get_current(&current) == 0 && current == context) return;
  if (!retain || (!context && retain(&context, gpu) != 0) || push(context) != 0) {
    throw Error(CUDNN_STATUS_EXECUTION_FAILED, "CUDA's driver cannot make GPU " + std::to_string(gpu) + " current");
  }
  has_switched_ = true;
}

OnGpu::~OnGpu() {
  static const auto pop = driver_function<void**>("cuCtxPopCurrent_v2");
  void* context = nullptr;
  if (has_switched_) pop(&context);
}

}  // namespace tierdnn::python
