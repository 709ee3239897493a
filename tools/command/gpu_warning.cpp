#include "tools/command/gpu_warning.hpp"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>

#include <dlfcn.h>
#include <sys/wait.h>
#include <tierdnn.h>
#include <unistd.h>

namespace tierdnn::tools {
namespace {

void try_the_gpu() {
  if (dlopen("libcuda.so.1", RTLD_LAZY) == nullptr) return;
  setenv("TIERDNN_TIER", "0", 1);  // Which spares starting cuBLAS.
  for (const char* name : {"TIERDNN_DEVICE", "TIERDNN_RUNG", "TIERDNN_TRACE", "TIERDNN_SUMMARY"}) unsetenv(name);
  cudnnHandle_t handle = nullptr;
  if (cudnnCreate(&handle) != CUDNN_STATUS_SUCCESS) return;  // The program will be told why.
  if (tierdnnSetDevice(handle, TIERDNN_DEVICE_GPU) == CUDNN_STATUS_SUCCESS) return;

  char message[4096];
  cudnnGetLastErrorString(message, sizeof message);
  const char* without_function = std::strchr(message, ' ') + 1;
  std::fprintf(stderr, "tierdnn: %s\ntierdnn: so every call that passes a GPU's memory will be refused\n",
               without_function);
}

}  // namespace

/// A child process tries, so that we hold nothing of the GPU while the program runs.
void warn_of_an_unusable_gpu() {
  const pid_t child = fork();
  if (child == 0) {
    try_the_gpu();
    _exit(0);
  }
  if (child > 0) waitpid(child, nullptr, 0);
}

}  // namespace tierdnn::tools
