#include "api/runtime/modules.hpp"

#include <array>
#include <filesystem>

#include <dlfcn.h>

#include "api/runtime/errors.hpp"

namespace tierdnn {
namespace {

/// Follows symbolic links, since programs may know the library as libcudnn.so.9.
std::filesystem::path find_library_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&find_library_folder), &library);
  std::error_code ignored;  // Loading a module then fails, and says where it looked.
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path();
}

/// Found when the library loads: its path may be relative, and the program may change folder later.
const std::filesystem::path& library_folder = *new std::filesystem::path(find_library_folder());

}  // namespace

const Module& load_module(tierdnnDevice_t device) {
  const bool gpu = device == TIERDNN_DEVICE_GPU;
  // Asking for the driver first spares a machine without a GPU from loading cuBLAS.
  if (gpu && dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) {
    refuse(CUDNN_STATUS_NOT_SUPPORTED, "NVIDIA's driver (libcuda.so.1) is not installed");
  }

  struct Build {
    std::string target;
    const char* needs;
  };
  const auto [target, needs] =
      std::array<Build, 3>{{{"tierdnn_gpu", ", given the CUDA toolkit and -DTIERDNN_CUDA=ON"},
                            {"tierdnn_emulator", ""},
                            {"tierdnn_checked", ", given Linux on x86-64 or ARM64, and libbacktrace"}}}[device];
  const std::filesystem::path file = library_folder / ("lib" + target + ".so");
  if (!exists(file)) {
    refuse(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, "{} is missing; `cmake --build build --target {}` builds it{}",
           file.string(), target, needs);
  }
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* door = library ? dlsym(library, "tierdnn_module") : nullptr;
  if (door == nullptr) refuse(CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED, "{}", dlerror());
  return *reinterpret_cast<decltype(&tierdnn_module)>(door)();
}

const Rungs& reference_rungs() {
  static const Rungs& rungs = *new Rungs(tier0::rungs());  // Outlives the program's static destructors.
  return rungs;
}

}  // namespace tierdnn
